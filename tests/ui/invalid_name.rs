use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize, StructuredOutput)]
#[structured(name = "support ticket", version = 0)]
struct Spaced {}

#[derive(Deserialize, StructuredOutput)]
#[structured(name = "a_name_that_is_short_enough_alone_but_not_with_its_version_added")]
struct Long {}

#[derive(Deserialize, StructuredOutput)]
enum Disk {
    #[serde(rename = "3.5\"")]
    Big,
    #[serde(rename = "two\nlines")]
    Odd,
}

#[derive(Deserialize, StructuredOutput)]
enum Never {}

fn main() {}
