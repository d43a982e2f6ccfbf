//! `DynamicSchema` and `DynamicTool`: JSON Schemas that are imported at run time.

mod encoding;
mod explicit_null;
mod import_errors;
mod keywords;
mod requests;
mod support;
mod validation_cost;
