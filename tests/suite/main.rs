//! One binary for all the quick tests, because each binary takes seconds to link.

#![allow(dead_code)]

#[cfg(feature = "heavy")]
mod async_openai_adapter;
mod attempts;
mod batches;
mod blocking;
mod cancellation;
mod choices;
mod client;
mod clouds;
mod compile_errors;
mod corpora;
mod data_loss;
mod dynamic;
mod eval;
#[cfg(feature = "heavy")]
mod eval_corpora;
mod eval_scores;
mod export;
mod fallback;
mod generics;
mod json_parser;
mod layers;
#[cfg(feature = "heavy")]
mod live;
mod lossless_values;
mod malformed_responses;
mod malformed_streams;
mod manual;
mod mutations;
mod parsing;
mod previews;
mod properties;
mod provider_options;
mod provider_responses;
mod quote_matching;
mod quotes;
mod rate_limits;
mod recorded_responses;
mod recursive_validators;
mod redaction;
mod replay;
mod request_bodies;
mod schemas;
#[cfg(feature = "heavy")]
mod sdk_matrix;
mod secrets;
mod stored_types;
mod streams;
mod support;
mod tool_loop;
mod tool_turns;
mod tools;
mod types;
mod validation;
mod wire_type_properties;
mod wire_types;
