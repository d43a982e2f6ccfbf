//! The output types of the fuzz targets.

use serde::{Deserialize, Serialize};
use structured_core::StructuredOutput;

macro_rules! derive_types {
    ($($item:item)*) => {$(
        #[derive(Debug, PartialEq, Deserialize, Serialize, StructuredOutput)]
        #[structured(partial)]
        $item
    )*};
}

derive_types! {
    pub struct Record {
        #[serde(default)] s: String,
        n: Option<i64>,
        f: Option<f64>,
        e: Option<External>,
        i: Option<Internal>,
        u: Option<Untagged>,
        #[serde(default)] l: Vec<Record>,
        #[structured(format = "date-time")] d: Option<String>,
        #[structured(multiple_of = 0.5, maximum = 9)] m: Option<f32>,
    }

    pub enum External { A, B(u8), C { x: bool } }

    #[serde(tag = "t")]
    pub enum Internal { A, B { #[serde(flatten)] part: Part, r: Option<Box<Record>> } }

    pub struct Part { y: Option<String> }

    #[serde(untagged)]
    pub enum Untagged { Text(String), List(Vec<std::num::NonZeroI8>), Long { a: u8, b: u8 }, Short { a: u8 } }
}

#[derive(Debug, Deserialize, StructuredOutput)]
#[structured(tools)]
pub enum Tool {
    Ping,
    Put(Record),
}
