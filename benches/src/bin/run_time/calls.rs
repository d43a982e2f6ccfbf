//! Measures the client CPU time of complete calls to a loopback server.

use std::hint::black_box;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use async_openai::config::OpenAIConfig;
use cpu_time::ThreadTime;
use rstructor::{Instructor, LLMClient, OpenAIClient};
use schemars::JsonSchema;
use serde::Serialize;
use structured_benches::samples::{build_order, build_ticket};
use structured_benches::{print_row, print_table_header, wire};
use structured_core::{Client, Dialect, Provider, StructuredOutput};

use crate::ChartBar;
use crate::requests::{USER_PROMPT, build_peer_request, build_request};
use crate::timing::{format_ratio, median};

/// Starts a loopback server that responds to every request with `body`, and returns its base URL.
pub fn start_server(body: &str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    let response: &str = format!(
        "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
    .leak();
    std::thread::spawn(move || {
        listener.incoming().flatten().for_each(|socket| {
            drop(std::thread::spawn(move || handle_connection(socket, response)))
        })
    });
    url
}

fn handle_connection(socket: TcpStream, response: &str) -> std::io::Result<()> {
    socket.set_nodelay(true)?;
    let (mut reader, mut line, mut content_length) = (BufReader::new(&socket), String::new(), 0);
    while reader.read_line(&mut line)? > 0 {
        content_length = line
            .strip_prefix("content-length: ")
            .and_then(|content_length| content_length.trim().parse().ok())
            .unwrap_or(content_length);
        if line == "\r\n" {
            reader.read_exact(&mut vec![0; content_length])?;
            (&socket).write_all(response.as_bytes())?;
        }
        line.clear();
    }
    Ok(())
}

async fn measure_calls_per_cpu_second(call: impl AsyncFn()) -> f64 {
    const CALL_COUNT: u32 = 200;
    let start = ThreadTime::now();
    for _ in 0..CALL_COUNT {
        call().await;
    }
    f64::from(CALL_COUNT) / start.elapsed().as_secs_f64()
}

async fn benchmark_case<T: StructuredOutput + JsonSchema + Instructor + Serialize + Send>(
    name: &str,
    value: T,
) -> f64 {
    let url =
        start_server(&wire::build_response(Dialect::Chat, &serde_json::to_string(&value).unwrap()));
    let client = Client::new(Provider::openai_chat().base_url(&url).api_key("bench-key")).unwrap();
    let async_openai = async_openai::Client::with_config(
        OpenAIConfig::new().with_api_base(&url).with_api_key("bench-key"),
    );
    let rstructor = OpenAIClient::new("bench-key").unwrap().base_url(&url);
    let mut rounds = [[0.0; 3]; 15];
    for round in &mut rounds {
        *round = [
            measure_calls_per_cpu_second(async || {
                drop(black_box(client.send(&build_request::<T>(USER_PROMPT)).await.unwrap()))
            })
            .await,
            measure_calls_per_cpu_second(async || {
                let response =
                    async_openai.chat().create(build_peer_request::<T>(USER_PROMPT)).await.unwrap();
                black_box(
                    serde_json::from_str::<T>(
                        response.choices[0].message.content.as_ref().unwrap(),
                    )
                    .unwrap(),
                );
            })
            .await,
            measure_calls_per_cpu_second(async || {
                drop(black_box(rstructor.materialize::<T>(USER_PROMPT).await.unwrap()))
            })
            .await,
        ];
    }
    let [library, async_openai, rstructor] =
        [0, 1, 2].map(|index| median(rounds.map(|round| round[index])));
    print_row([
        name.into(),
        format!("{library:.0}"),
        format_ratio(library / async_openai),
        format_ratio(library / rstructor),
    ]);
    library / async_openai.max(rstructor)
}

pub fn run_benchmarks() -> Vec<ChartBar> {
    print_table_header(
        "Complete calls on loopback, per CPU-second of the client",
        &[
            "Output",
            "structured-core",
            "Speed-up over schemars + async-openai",
            "Speed-up over rstructor",
        ],
    );
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let ratios = runtime.block_on(async {
        vec![
            benchmark_case("flat, 0.4 KB", build_ticket(400)).await,
            benchmark_case("nested lists, 4 KB", build_order(4_000)).await,
            benchmark_case("nested lists, 60 KB", build_order(60_000)).await,
        ]
    });
    vec![("Complete calls, over the faster peer", ratios)]
}
