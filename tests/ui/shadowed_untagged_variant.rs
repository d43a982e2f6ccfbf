use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize, StructuredOutput)]
enum Level {
    Low,
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize, StructuredOutput)]
#[serde(untagged)]
enum AnyKeyIsAVariant {
    Preset(Level),
    Custom { budget: Option<u32> },
}

#[derive(Deserialize, StructuredOutput)]
#[serde(rename_all = "lowercase")]
enum Budget {
    Budget,
}

#[derive(Deserialize, StructuredOutput)]
#[serde(untagged)]
enum OneKeyIsAVariant {
    Preset(Budget),
    Custom { budget: Option<u32> },
}

#[derive(Deserialize, StructuredOutput)]
#[serde(tag = "type")]
struct Filter {
    query: Option<String>,
}

#[derive(Deserialize, StructuredOutput)]
#[serde(untagged)]
enum TagIsIgnored {
    Filter(Filter),
    Order { id: u8 },
}

#[derive(Deserialize, StructuredOutput)]
struct Port(#[structured(as = String)] std::net::SocketAddr);

#[derive(Deserialize, StructuredOutput)]
#[serde(untagged)]
enum OwnDeserializer {
    Port(Port),
    Number(u16),
}

#[derive(Deserialize, StructuredOutput)]
struct WrongWire {
    #[structured(as = String)]
    peer: Option<std::net::SocketAddr>,
    #[structured(as = Vec<u8>)]
    votes: std::collections::HashMap<String, u8>,
}

#[derive(Deserialize)]
#[serde(transparent)]
struct Maybe(Option<String>);

#[derive(Deserialize, StructuredOutput)]
#[serde(untagged)]
enum OptionalBehindAs {
    X {
        #[structured(as = String)]
        m: Maybe,
        y: u8,
    },
    Y { y: u8, z: u8 },
}

#[derive(Deserialize, StructuredOutput)]
#[serde(untagged)]
enum ShadowedVariant {
    Number(u8),
    Any(#[structured(as = structured_core::JsonText)] serde_json::Value),
}

fn main() {}
