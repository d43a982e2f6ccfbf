use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize, StructuredOutput)]
struct Wrap<T> {
    inner: T,
}

type Three<T> = Wrap<Wrap<Wrap<T>>>;

#[derive(Deserialize, StructuredOutput)]
struct Ten {
    parts: Three<Three<Three<u8>>>,
}

#[derive(Deserialize, StructuredOutput)]
struct Order {
    id: u8,
    lines: Vec<Ten>,
}

#[derive(Deserialize, StructuredOutput)]
struct Outer {
    order: Order,
}

#[derive(Deserialize, StructuredOutput)]
#[structured(targets())]
struct OptedOut {
    ten: Ten,
}

fn main() {}
