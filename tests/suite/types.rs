//! Sample types that cover every shape, for the property tests.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet, VecDeque};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::num::{NonZeroI32, NonZeroU8};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use structured_core::{Entries, StructuredOutput};

macro_rules! types {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, PartialEq, Deserialize, Serialize, StructuredOutput)]
        #[structured(partial)]
        $item
    )*};
}
pub(crate) use types;

types! {
    pub struct Scalars {
        a: u8, b: i8, c: u16, d: i16, e: u32, f: i32, g: u64, h: i64, i: u128, j: i128, k: usize, l: isize,
        m: f64, n: bool, o: char, p: String, q: (), r: NonZeroU8, s: Option<i32>,
    }

    pub struct Containers {
        array: [u8; 3], pair: (f64, f64), queue: VecDeque<String>, rc: Rc<bool>, arc: Arc<str>, cow: Cow<'static, str>,
        path: PathBuf, slice: Box<[Option<Colour>]>, sorted: BTreeSet<String>, hashed: HashSet<u8>,
        entries: Entries<String, Option<Point>>, grid: Vec<Vec<i8>>,
    }

    pub struct Addresses { either: IpAddr, four: Ipv4Addr, six: Option<Ipv6Addr>, maybe: Option<IpAddr> }

    pub struct Foreign {
        a: chrono::DateTime<chrono::Utc>, b: chrono::DateTime<chrono::FixedOffset>, c: chrono::NaiveDate,
        d: chrono::NaiveDateTime, e: chrono::NaiveTime, f: jiff::Timestamp, g: jiff::civil::Date,
        h: jiff::civil::DateTime, i: jiff::civil::Time, j: time::Date, k: time::Time,
        l: time::PrimitiveDateTime, m: time::OffsetDateTime, n: time::UtcDateTime, o: uuid::Uuid,
        p: Option<rust_decimal::Decimal>,
        #[serde(with = "time::serde::rfc3339")]
        #[structured(as = String, format = "date-time")]
        q: time::OffsetDateTime,
    }

    pub struct Bounded {
        #[structured(minimum = -5, maximum = 5)] a: i32,
        #[structured(exclusive_minimum = 0, exclusive_maximum = 1)] b: f64,
        #[structured(multiple_of = 5, maximum = 100)] c: Option<u8>,
        #[structured(min_length = 2, max_length = 4)] d: Option<String>,
        #[structured(pattern = "^[A-Z]{3}-[0-9]+$")] e: String,
        #[structured(min_items = 1, max_items = 2)] f: Vec<Code>,
        #[structured(format = "email")] g: String,
        #[structured(format = "date")] h: String,
        #[structured(format = "time")] i: String,
        #[structured(format = "duration")] j: String,
        #[structured(max_length = 2)] k: Code,
        #[structured(multiple_of = 0.25)] l: f64,
    }

    pub struct Code(#[structured(max_length = 3)] String);
    pub struct Point { x: i16, y: i16 }
    pub struct Pair(u8, u8);

    #[serde(rename_all = "SCREAMING-KEBAB-CASE")]
    pub enum Colour { DarkRed, #[serde(rename = "sky blue")] Blue }

    #[serde(rename_all_fields = "camelCase")]
    pub enum External { Unit, Other, Text(String), Maybe(Option<u8>), Pair(u8, u8), At(Point), Move { to_point: Point, by_foot: bool }, Empty {} }

    #[serde(tag = "op", rename_all = "snake_case")]
    pub enum Internal { Stop, Wait { secs: u8, why: Option<String> }, Go(Point), Paint { colour: Colour, then: Vec<External> } }

    #[serde(tag = "t", content = "c")]
    pub enum Adjacent { Unit, List(Vec<u8>), Pair(bool, bool), Named { name: String }, Maybe(Option<Colour>) }

    #[serde(untagged)]
    pub enum Untagged { Nothing, Flag(bool), Number(f64), Colour(Colour), List(Vec<Untagged>), Point(Point) }

    #[serde(untagged)]
    pub enum Overlapping { Long { a: u8, b: u8 }, Short { a: u8 }, Point(Point) }

    pub struct Flattened { id: u8, #[serde(flatten)] nest: Nest<u8>, #[serde(flatten)] step: Internal, last: String }
    pub struct FlatExternal { id: u8, #[serde(flatten)] what: External }
    pub struct FlatAdjacent { #[serde(flatten)] what: Adjacent, id: u8 }
    pub struct FlatUntagged { id: u8, #[serde(flatten)] what: Overlapping }
    pub struct FlatWhole { #[serde(flatten)] plain: Plain, name: String, inner: Option<Plain> }

    #[serde(tag = "kind")]
    pub struct SelfTagged { r#type: String }

    #[serde(transparent)]
    pub struct Transparent { inner: Vec<Pair>, #[serde(skip)] cache: u8 }

    pub struct Tree { name: String, children: Vec<Tree>, next: Option<Box<Self>> }
    pub struct Ping { pong: Option<Box<Pong>> }
    pub struct Pong { pings: Vec<Ping> }

    #[serde(tag = "kind")]
    pub enum Expression { Sum { left: Box<Expression>, right: Box<Expression> }, Number { value: i8 } }

    pub struct Page<T, const N: usize> { rows: Vec<T>, #[serde(bound(deserialize = "[u8; N]: Deserialize<'de>", serialize = "[u8; N]: Serialize"))] digits: [u8; N] }
    pub struct Pages { points: Page<Point, 1>, colours: Page<Colour, 2>, again: Page<Point, 1> }
    pub struct Nest<T> { value: T, inner: Vec<Nest<T>> }
    pub struct Left<T> { value: T, #[structured(recursive)] right: Option<Box<Right<T>>> }
    pub struct Right<T> { left: Vec<Left<T>> }
    pub struct Nothing {}
}

/// Not marked `partial`.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, StructuredOutput)]
#[serde(deny_unknown_fields)]
pub struct Plain {
    pub size: u8,
    pub tint: Colour,
}

#[derive(Debug, Deserialize, StructuredOutput)]
pub struct Odd {
    pub nonzero: NonZeroI32,
    pub single: f32,
    pub link: url::Url,
    pub span: jiff::SignedDuration,
}

/// Calls a generic function once for each type.
#[macro_export]
macro_rules! for_each_type {
    ($function:ident) => {{
        use $crate::types::*;
        $crate::for_each_type!(@ $function: Scalars, Containers, Addresses, Foreign, Bounded, Code, Pair, Colour, External,
            Internal, Adjacent, Untagged, Overlapping, Flattened, FlatExternal, FlatAdjacent, FlatUntagged, FlatWhole,
            SelfTagged, Transparent, Tree, Ping, Expression, Pages, Nest<Colour>, Left<u8>, Nothing, Plain,
            Vec<Internal>, Option<Point>, String, i64, Vec<Option<Vec<External>>>, structured_core::Entries<u8, Tree>);
    }};
    (@ $function:ident: $($type:ty),*) => { $($function::<$type>();)* };
}
