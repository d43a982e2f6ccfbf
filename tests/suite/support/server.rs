//! A loopback HTTP server with fault injection.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

#[derive(Clone, Debug)]
pub struct RecordedRequest {
    /// The request line and the headers.
    pub head: String,
    pub body: String,
}

pub enum ServerAction {
    Send(String),
    Pause(Duration),
    /// Waits for the client to disconnect.
    Stall,
    Close,
    /// Sends this text in an infinite loop.
    SendForever(String),
}

pub fn build_response(status: u16, headers: &str, body: &str) -> Vec<ServerAction> {
    vec![ServerAction::Send(format!(
        "HTTP/1.1 {status} X\r\n{headers}content-length: {}\r\n\r\n{body}",
        body.len()
    ))]
}

pub fn build_stream_head() -> ServerAction {
    ServerAction::Send(
        "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n".into(),
    )
}

pub struct Server {
    pub url: String,
    recorded_requests: Arc<Mutex<Vec<RecordedRequest>>>,
    /// Counts the connections that a client has closed during a stall.
    pub disconnect_count: Arc<Mutex<usize>>,
}

impl Server {
    /// `respond` receives each request and its index.
    pub async fn start(
        respond: impl Fn(&RecordedRequest, usize) -> Vec<ServerAction> + Send + Sync + 'static,
    ) -> Self {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&seen);
        let logging = move |request: &RecordedRequest| {
            let mut log = log.lock().unwrap();
            log.push(request.clone());
            respond(request, log.len() - 1)
        };
        Self { recorded_requests: seen, ..Self::start_unrecorded(logging).await }
    }

    pub async fn start_unrecorded(
        respond: impl Fn(&RecordedRequest) -> Vec<ServerAction> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let (respond, disconnect_count) = (Arc::new(respond), Arc::new(Mutex::new(0)));
        let counter = Arc::clone(&disconnect_count);
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                let (respond, counter) = (Arc::clone(&respond), Arc::clone(&counter));
                tokio::spawn(async move { serve(socket, &*respond, &counter).await });
            }
        });
        Self { url, recorded_requests: Arc::default(), disconnect_count }
    }

    pub fn recorded_requests(&self) -> Vec<RecordedRequest> {
        self.recorded_requests.lock().unwrap().clone()
    }
}

async fn serve(
    socket: TcpStream,
    respond: &(impl Fn(&RecordedRequest) -> Vec<ServerAction> + Sync),
    disconnect_count: &Mutex<usize>,
) -> std::io::Result<()> {
    socket.set_nodelay(true)?;
    let mut socket = BufReader::new(socket);
    loop {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if socket.read_line(&mut head).await? == 0 {
                return Ok(());
            }
        }
        let length =
            head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        socket.read_exact(&mut body).await?;
        for act in respond(&RecordedRequest { head, body: String::from_utf8(body).unwrap() }) {
            match act {
                ServerAction::Send(text) => socket.write_all(text.as_bytes()).await?,
                ServerAction::Pause(time) => tokio::time::sleep(time).await,
                ServerAction::Close => return Ok(()),
                ServerAction::Stall => {
                    let _ = socket.read(&mut [0]).await;
                    *disconnect_count.lock().unwrap() += 1;
                    return Ok(());
                }
                ServerAction::SendForever(text) => loop {
                    socket.write_all(text.as_bytes()).await?;
                    tokio::task::yield_now().await;
                },
            }
        }
    }
}
