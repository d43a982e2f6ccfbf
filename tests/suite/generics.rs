//! Generic types that refer to themselves, to another type of the same name, or to an associated
//! type.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use structured_core::{StructuredOutput, from_str};

use crate::support::{Note, Verdict, build_provider, parse_and_check_schema};

#[derive(Deserialize, StructuredOutput)]
pub struct Page {
    number: u8,
}

#[test]
fn type_with_same_name_is_not_recursive() {
    #[derive(Deserialize, StructuredOutput)]
    struct Page<T> {
        rows: Vec<T>,
        position: crate::generics::Page,
    }
    assert!(Page::<u8>::schema_for(&build_provider("anthropic")).is_ok());
}

#[test]
fn associated_type_distinguishes_instances() {
    trait Route: 'static {
        type Data: DeserializeOwned;
    }
    impl Route for u8 {
        type Data = Note;
    }
    impl Route for u16 {
        type Data = (Response<u8>,);
    }
    #[derive(Deserialize, StructuredOutput)]
    struct Response<R: Route> {
        data: R::Data,
    }
    assert_eq!(Response::<u8>::schema().name(), "response_of_note_v1_v1");
    assert!(Response::<u16>::schema_for(&build_provider("anthropic")).is_ok());
}

#[test]
fn generic_untagged_enum_can_be_recursive() {
    #[derive(Debug, PartialEq, Deserialize, StructuredOutput)]
    #[serde(untagged)]
    enum Nested<T> {
        Many(#[structured(max_items = 1)] Vec<Self>),
        One(T),
    }
    parse_and_check_schema::<Nested<Verdict>>();
    let value = from_str::<Nested<u8>>(r#"{"value":[[7]]}"#).unwrap();
    assert_eq!(value, Nested::Many(vec![Nested::Many(vec![Nested::One(7)])]));
    assert!(from_str::<Nested<u8>>(r#"{"value":[7,8]}"#).is_err());
}

#[test]
fn type_parameter_can_occur_only_in_as_field() {
    #[derive(Deserialize, StructuredOutput)]
    struct Scores<T> {
        #[structured(as = structured_core::Entries<String, u8>)]
        by_name: std::collections::BTreeMap<String, T>,
    }
    let scores: Scores<u64> = from_str(r#"{"by_name":[{"key":"a","value":7}]}"#).unwrap();
    assert_eq!(scores.by_name["a"], 7);
}
