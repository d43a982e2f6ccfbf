//! Behavior that is specific to the blocking client.

use std::time::Duration;

use structured_core::{Client, Request, Retry, blocking};

use crate::support::server::{Server, ServerAction, build_response};
use crate::support::{Verdict, build_chat_response, build_provider};

#[test]
fn closed_idle_connection_is_not_reused() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let server = runtime.block_on(Server::start(|_, _| {
        let closing = [ServerAction::Pause(Duration::from_millis(20)), ServerAction::Close];
        build_response(200, "", &build_chat_response("{\"ok\":true}"))
            .into_iter()
            .chain(closing)
            .collect()
    }));
    let client = Client::new(build_provider("vllm").base_url(&server.url)).unwrap();
    let client = blocking::Client::from_async(client.retry(Retry::never())).unwrap();
    for _ in 0..3 {
        assert!(client.send(&Request::<Verdict>::new("m")).unwrap().value.ok);
        std::thread::sleep(Duration::from_millis(500));
    }
}

#[test]
fn send_all_iterator_can_make_blocking_calls() {
    let script = structured_core::testing::Script::new(
        std::iter::repeat_with(|| structured_core::testing::Reply::text("{\"ok\":true}")).take(6),
    );
    let client = blocking::Client::from_async(script.client(build_provider("vllm"))).unwrap();
    let request = Request::<Verdict>::new("m");
    let second_stage = (0..3).map(|_| (client.send(&request).unwrap().value.ok, request.clone()));
    assert_eq!(
        client.send_all(second_stage, 2).filter(|(first, second)| *first && second.is_ok()).count(),
        3
    );
}
