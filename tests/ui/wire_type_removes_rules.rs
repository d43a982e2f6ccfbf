use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize, StructuredOutput)]
struct Percent(#[structured(maximum = 100)] u8);

#[derive(Deserialize)]
struct Wrapper<T>(T);

#[derive(Deserialize, StructuredOutput)]
struct Rating {
    #[structured(maximum = 5)]
    stars: u8,
}

#[derive(Deserialize, StructuredOutput)]
struct UncheckedRating {
    stars: u8,
}

#[derive(Deserialize, StructuredOutput)]
struct Citation {
    #[structured(quoted)]
    text: String,
}

#[derive(Deserialize, StructuredOutput)]
struct Review {
    #[structured(as = UncheckedRating)]
    rating: Rating,
    #[structured(as = u8)]
    progress: Wrapper<Percent>,
    #[serde(deserialize_with = "parse_citation")]
    #[structured(as = String)]
    citation: Citation,
}

#[derive(Deserialize, StructuredOutput)]
struct Reading {
    #[structured(as = (u8, u8))]
    sample: (u16, Percent),
}

fn parse_citation<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Citation, D::Error> {
    String::deserialize(deserializer).map(|text| Citation { text })
}

fn main() {}
