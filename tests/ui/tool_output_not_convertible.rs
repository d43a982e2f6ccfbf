use serde::{Deserialize, Serialize};
use structured_core::{StructuredOutput, ToolCalls, ToolRequest};

#[derive(Deserialize, StructuredOutput)]
#[structured(tools)]
pub enum Tool {
    Weather,
}

#[derive(Serialize)]
struct Forecast {
    celsius: i8,
}

pub fn add_results(request: ToolRequest<bool, Tool>, calls: &ToolCalls<Tool>) {
    let _ = request.with_results(calls, [Forecast { celsius: -3 }]);
}

fn main() {}
