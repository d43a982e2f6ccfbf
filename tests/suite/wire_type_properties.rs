//! Seeded properties of `as`: no wrapper or container changes the outcome, and no rule is removed.
//!
//! Each case generates a value in the model's form and in serde's form, and decides its validity
//! without the library.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv6Addr};

use fastrand::Rng;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use structured_core::{Entries, ErrorKind, JsonText, StructuredOutput, from_str, validate};

const CASE_COUNT: usize = 40;

struct Sample {
    wire: Value,
    /// `None` if the Rust type cannot represent the sample.
    stored: Option<Value>,
    is_valid: bool,
}

impl Sample {
    fn scalar(value: Value, is_valid: bool) -> Self {
        Self { wire: value.clone(), stored: Some(value), is_valid }
    }

    fn unrepresentable(wire: Value) -> Self {
        Self { wire, stored: None, is_valid: false }
    }
}

macro_rules! derived {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, Deserialize, Serialize, StructuredOutput)]
        $item
    )*};
}

derived! {
    pub struct Percent(#[structured(maximum = 100)] u8);
    pub struct Even(#[structured(validate = check_even)] u8);
    pub struct BelowOne(#[structured(exclusive_maximum = 1)] f64);

    struct Flattened<T> { id: u8, #[serde(flatten)] fields: T }
    enum External<T> { Only(T) }
    #[serde(tag = "kind")] enum Internal<T> { Only(T) }
    #[serde(tag = "kind", content = "data")] enum Adjacent<T> { Only(T) }
    #[serde(untagged)] enum Untagged<T> { Only(T), Other { other: Option<u8> } }
}

fn check_even(number: &u8) -> Result<(), &'static str> {
    if number.is_multiple_of(2) { Ok(()) } else { Err("is odd") }
}

/// Converts a value of the field's type to the value of one field of `Fields`, in one of the forms.
fn wrap_in_field(field: &str, value: Value, is_wire: bool) -> Value {
    match field {
        "list" => json!([value]),
        "map" if is_wire => json!([{"key": "k", "value": value}]),
        "map" => json!({"k": value}),
        _ => value,
    }
}

const FIELDS: [&str; 8] =
    ["plain", "alias", "newtype", "converted", "optional", "boxed", "list", "map"];

/// All fields have the `valid` sample, except that `changed` has `sample`.
fn build_fields(valid: &Value, changed: &str, sample: &Value, is_wire: bool) -> Value {
    let select = |field| if field == changed { sample } else { valid };
    let fields = FIELDS.map(|field| (field, wrap_in_field(field, select(field).clone(), is_wire)));
    Value::from_iter([("required", json!(0))].into_iter().chain(fields))
}

/// Parses `wire`, and returns serde's form of the value or the paths of the violations.
fn parse<T: StructuredOutput + Serialize>(wire: Value) -> Result<Value, Vec<String>> {
    match from_str::<T>(&wire.to_string()) {
        Ok(value) => {
            validate(&value).unwrap_or_else(|error| panic!("{error} for {wire}"));
            Ok(serde_json::from_str(&serde_json::to_string(&value).unwrap()).unwrap())
        }
        Err(error) => {
            assert_eq!(error.kind(), ErrorKind::Invalid, "{error} for {wire}");
            Err(error.violations().iter().map(|violation| violation.path().to_owned()).collect())
        }
    }
}

fn with_member(mut object: Value, key: &str, value: Value) -> Value {
    object[key] = value;
    object
}

fn check_containers<T>(generate: fn(&mut Rng) -> Sample, seed: u64)
where
    T: StructuredOutput + Serialize + Clone,
{
    let mut rng = Rng::with_seed(seed);
    let valid = std::iter::repeat_with(|| generate(&mut rng)).find(|it| it.is_valid).unwrap();
    let mut outcome_counts = [0; 2];
    for _ in 0..CASE_COUNT {
        let (sample, field) = (generate(&mut rng), FIELDS[rng.usize(..FIELDS.len())]);
        outcome_counts[usize::from(sample.is_valid)] += 1;
        let wire = build_fields(&valid.wire, field, &sample.wire, true);
        let stored = sample
            .stored
            .map(|stored| build_fields(valid.stored.as_ref().unwrap(), field, &stored, false));

        let check = |prefix: &str, parse: fn(Value) -> _, contain: &dyn Fn(Value) -> Value| {
            let is_root = prefix.is_empty();
            let text = contain(wire.clone());
            match parse(if is_root { text } else { json!({"value": text}) }) {
                Ok(value) => {
                    assert!(sample.is_valid, "accepted under {prefix:?}: {field} in {wire}");
                    assert_eq!(value, contain(stored.clone().unwrap()));
                }
                Err::<_, Vec<String>>(paths) => {
                    assert!(!sample.is_valid, "rejected at {paths:?}: {wire}");
                    let expected = format!("{prefix}{field}");
                    assert!(paths.iter().all(|it| it.starts_with(&expected)), "{paths:?}: {wire}");
                }
            }
        };
        check("", parse::<T>, &|fields| fields);
        check("", parse::<Flattened<T>>, &|fields| with_member(fields, "id", json!(1)));
        check("value.Only.", parse::<External<T>>, &|fields| json!({"Only": fields}));
        check("value.", parse::<Internal<T>>, &|it| with_member(it, "kind", json!("Only")));
        check("value.data.", parse::<Adjacent<T>>, &|it| json!({"kind": "Only", "data": it}));
        check("value.", parse::<Untagged<T>>, &|fields| fields);

        let Some(stored) = stored else { continue };
        let value: T = serde_json::from_str(&stored.to_string()).unwrap();
        let results = [
            validate(&value),
            validate(&Flattened { id: 1, fields: value.clone() }),
            validate(&External::Only(value.clone())),
            validate(&Internal::Only(value.clone())),
            validate(&Adjacent::Only(value.clone())),
            validate(&Untagged::Only(value)),
        ];
        for result in results {
            assert_eq!(result.is_ok(), sample.is_valid, "{field} in {stored}: {result:?}");
        }
    }
    assert!(outcome_counts.iter().all(|count| *count > 0));
}

macro_rules! cases {
    ($($name:ident: $field:ty as [$($wire:tt)*] or $explicit_wire:ty, $generate:expr;)*) => {$(
        #[test]
        fn $name() {
            type Alias = $field;
            type WireAlias = $explicit_wire;
            derived! {
                struct Newtype(#[structured(as = $($wire)*)] $field);
                #[structured(as = $explicit_wire)]
                struct Converted($field);
                struct Fields {
                    required: u8,
                    #[structured(as = $($wire)*)] plain: $field,
                    #[structured(as = WireAlias)] alias: Alias,
                    newtype: Newtype,
                    converted: Converted,
                    #[structured(as = Option<$($wire)*>)] optional: Option<Alias>,
                    #[structured(as = $($wire)*)] boxed: Box<$field>,
                    #[structured(as = Vec<$($wire)*>)] list: Vec<$field>,
                    #[structured(as = Entries<_, $($wire)*>)] map: BTreeMap<String, Alias>,
                }
            }
            check_containers::<Fields>($generate, line!().into());
        }
    )*};
}

cases! {
    field_type_constraint_is_enforced: Percent as [u8] or u8, generate_percent;
    field_type_validator_is_enforced: Even as [u8] or u8, generate_even;
    wire_type_constraint_is_enforced: u8 as [Percent] or Percent, generate_percent;
    wire_type_validator_is_enforced: u8 as [Even] or Even, generate_even;
    f32_does_not_round_onto_constraint: f32 as [BelowOne] or BelowOne, generate_below_one;
    decimal_is_not_rounded: Decimal as [String] or String, generate_decimal;
    map_loses_no_entry: BTreeMap<IpAddr, Percent> as [Entries<String, u8>] or Entries<String, u8>, generate_map;
    placeholders_keep_rules: BTreeMap<IpAddr, Percent> as [Entries<_, _>] or Entries<IpAddr, Percent>, generate_map;
    set_loses_no_item: BTreeSet<Ipv6Addr> as [Vec<String>] or Vec<String>, generate_set;
    json_value_is_decoded_once: Value as [JsonText] or JsonText, generate_json_value;
    json_string_is_not_decoded: String as [JsonText] or JsonText, generate_json_string;
}

fn generate_percent(rng: &mut Rng) -> Sample {
    let number = rng.u8(95..106);
    Sample::scalar(json!(number), number <= 100)
}

fn generate_even(rng: &mut Rng) -> Sample {
    let number = rng.u8(..);
    Sample::scalar(json!(number), number & 1 == 0)
}

fn generate_below_one(rng: &mut Rng) -> Sample {
    match rng.u8(..4) {
        0 => Sample::unrepresentable(json!(0.999_999_99)),
        1 => Sample::unrepresentable(json!(-1e300)),
        _ => {
            let number = f64::from(rng.u8(1..6)) / 4.0;
            Sample::scalar(json!(number), number < 1.0)
        }
    }
}

fn generate_decimal(rng: &mut Rng) -> Sample {
    let digit_count = rng.usize(24..34);
    let text = json!(format!("0.{}", "7".repeat(digit_count)));
    if digit_count <= 28 { Sample::scalar(text, true) } else { Sample::unrepresentable(text) }
}

/// Returns addresses as the model writes them, and in canonical form if they are distinct.
fn generate_addresses(rng: &mut Rng) -> (Vec<String>, Option<Vec<String>>) {
    let mut numbers: Vec<_> = (0..rng.usize(..4)).map(|_| rng.u8(1..5)).collect();
    numbers.sort_unstable();
    let wire =
        numbers.iter().map(|number| format!("{}::{number}", ["", "0", "0:0"][rng.usize(..3)]));
    let is_distinct = numbers.windows(2).all(|pair| pair[0] != pair[1]);
    let canonical = numbers.iter().map(|number| format!("::{number}")).collect();
    (wire.collect(), is_distinct.then_some(canonical))
}

fn generate_set(rng: &mut Rng) -> Sample {
    let (wire, stored) = generate_addresses(rng);
    Sample { wire: json!(wire), is_valid: stored.is_some(), stored: stored.map(Value::from) }
}

fn generate_map(rng: &mut Rng) -> Sample {
    let (wire_keys, stored_keys) = generate_addresses(rng);
    let values: Vec<_> = wire_keys.iter().map(|_| rng.u8(96..102)).collect();
    let entries =
        wire_keys.iter().zip(&values).map(|(key, value)| json!({"key": key, "value": value}));
    Sample {
        wire: entries.collect(),
        is_valid: stored_keys.is_some() && values.iter().all(|value| *value <= 100),
        stored: stored_keys.map(|keys| keys.into_iter().zip(values).collect()),
    }
}

fn generate_json_value(rng: &mut Rng) -> Sample {
    let text = ["null", "1", r#""1""#, r#"{"a":[null]}"#, "{", "a"][rng.usize(..6)];
    let stored = serde_json::from_str(text).ok();
    Sample { wire: json!(text), is_valid: stored.is_some(), stored }
}

fn generate_json_string(rng: &mut Rng) -> Sample {
    let sample = generate_json_value(rng);
    Sample { stored: Some(sample.wire.clone()), ..sample }
}
