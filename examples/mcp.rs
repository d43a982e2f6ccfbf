//! Lets a model call the tools of an MCP server: `cargo run --features mcp --example mcp`.

use std::process::ExitCode;

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::CallToolRequestParams;
use rmcp::{ServiceExt, schemars, tool, tool_router};
use serde::Deserialize;
use structured_core::{DynamicCall, DynamicTool, Request, Turn};
use structured_examples::{ExampleError, NO_MODEL_MESSAGE, create_client_from_env, to_exit_code};

/// An in-process MCP server. A server on stdio or HTTP is used in the same way.
#[derive(Clone)]
struct Shop;

#[derive(Deserialize, schemars::JsonSchema)]
struct Lookup {
    product: Product,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Product {
    Kettle,
    Teapot,
}

#[tool_router(server_handler)]
impl Shop {
    #[tool(description = "How many of a product are in stock.")]
    fn stock(&self, Parameters(Lookup { product }): Parameters<Lookup>) -> String {
        match product {
            Product::Kettle => "12".into(),
            Product::Teapot => "0".into(),
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    to_exit_code(run_example().await)
}

async fn run_example() -> Result<(), ExampleError> {
    let (client, model) = create_client_from_env()?.ok_or(NO_MODEL_MESSAGE)?;
    let (client_io, server_io) = tokio::io::duplex(4096);
    let (server, mcp_client) = tokio::join!(Shop.serve(server_io), ().serve(client_io));
    let (_server, mcp_client) = (server?, mcp_client?);

    let mut tools = Vec::new();
    for tool in mcp_client.list_all_tools().await? {
        let description = tool.description.as_deref().unwrap_or_default();
        tools.push(DynamicTool::new(
            &tool.name,
            description,
            serde_json::to_string(&tool.input_schema)?,
        )?);
    }
    // `client.run` would run the tool loop, but the small local model never stops calling the tool.
    let build_request = || {
        Request::<u32>::new(&model).user("Look up how many kettles are in stock.").temperature(0.0)
    };
    let mut final_request = build_request();
    if let Turn::Calls(turn) = client.send(&build_request().dynamic_tools(tools)).await? {
        for DynamicCall { name, arguments, .. } in turn.calls.into_iter().map(|call| call.tool) {
            println!("The model calls {name} with {arguments}");
            let arguments = arguments.as_object().cloned().unwrap_or_default();
            let result = mcp_client
                .call_tool(CallToolRequestParams::new(name.clone()).with_arguments(arguments))
                .await?;
            let text: String = result
                .content
                .iter()
                .filter_map(|part| Some(part.as_text()?.text.as_str()))
                .collect();
            final_request = final_request.user(format!("The tool {name} says: {text}"));
        }
    }
    println!("The answer is {}", client.send(&final_request).await?.value);
    Ok(())
}
