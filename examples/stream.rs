//! Prints a partial value while the model generates it: `cargo run --example stream`.

use std::io::{IsTerminal, stdout};
use std::process::ExitCode;
use std::time::Duration;

use serde::Deserialize;
use structured_core::{Provider, Request, StructuredOutput};
use structured_examples::{
    ExampleError, NO_MODEL_MESSAGE, create_client_from_env, join_arguments, to_exit_code,
};

#[derive(Debug, Deserialize, StructuredOutput)]
#[structured(partial)]
struct Recipe {
    title: String,
    #[structured(min_items = 2, max_items = 4)]
    ingredients: Vec<String>,
    minutes: u16,
    vegetarian: bool,
}

const RECORDED_DISH: &str = "tomato soup";
const RECORDED_STREAM: &str = include_str!("recordings/recipe.sse");

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    to_exit_code(run_example().await)
}

async fn run_example() -> Result<(), ExampleError> {
    let dish = join_arguments().unwrap_or_else(|| RECORDED_DISH.into());
    let build_request =
        |model: &str| Request::<Recipe>::new(model).user(format!("Give a recipe for {dish}."));
    let mut printer = PreviewPrinter::default();

    let answer = if let Some((client, model)) = create_client_from_env()? {
        let mut stream = client.stream(&build_request(&model)).await?;
        while stream.next().await?.is_some() {
            printer.print_preview(stream.partial());
        }
        stream.finish().await?
    } else if dish == RECORDED_DISH {
        println!(
            "No endpoint is configured, so this example replays a recorded stream of SmolLM2-360M-Instruct.\n"
        );
        let mut decoder = build_request("local").decoder(&Provider::llama_cpp());
        for line in RECORDED_STREAM.split_inclusive('\n') {
            decoder.push(line.as_bytes())?;
            printer.print_preview(decoder.partial());
            if stdout().is_terminal() {
                tokio::time::sleep(Duration::from_millis(25)).await;
            }
        }
        decoder.finish()?
    } else {
        return Err(NO_MODEL_MESSAGE.into());
    };
    println!("\nThe complete, validated value:\n{:#?}", answer.value);
    Ok(())
}

/// Prints previews, and stores the lines of the previous one.
#[derive(Default)]
struct PreviewPrinter(Vec<String>);

impl PreviewPrinter {
    fn print_preview(&mut self, recipe: &PartialRecipe) {
        let rows = [
            ("title", recipe.title.clone()),
            ("ingredients", recipe.ingredients.as_ref().map(|items| items.join(", "))),
            ("minutes", recipe.minutes.map(|minutes| minutes.to_string())),
            ("vegetarian", recipe.vegetarian.map(|vegetarian| vegetarian.to_string())),
        ];
        let lines = rows.map(|(name, value)| {
            let value = value.unwrap_or_else(|| "…".into()).replace(char::is_control, " ");
            format!("{name:>12}: {value}")
        });
        if stdout().is_terminal() {
            // Move the cursor up, erase the previous lines, and print with line wrapping disabled.
            println!("{}\x1b[J\x1b[?7l{}\x1b[?7h", "\x1b[A".repeat(self.0.len()), lines.join("\n"));
        } else {
            lines.iter().filter(|line| !self.0.contains(line)).for_each(|line| println!("{line}"));
        }
        self.0 = lines.into();
    }
}
