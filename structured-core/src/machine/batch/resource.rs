//! A request that creates or fetches a file or a batch. Its response is a JSON object with an `id`.

use serde_json::Value;

use crate::error::Error;
use crate::machine::task::{RouteContext, Task};
use crate::provider::{HttpRequest, encode_path_segment, parse_api_error};

pub(super) struct ResourceRequest {
    path: String,
    /// The content type and body of a `POST`. `None` for a `GET`.
    content: Option<(&'static str, String)>,
    pub(super) response: Value,
}

impl ResourceRequest {
    pub(super) fn get(collection_path: &str, id: &str) -> Result<Self, Error> {
        let path = format!("{collection_path}/{}", encode_path_segment(id)?);
        Ok(Self { path, content: None, response: Value::Null })
    }

    pub(super) fn post(path: &str, content_type: &'static str, body: String) -> Self {
        Self { path: path.into(), content: Some((content_type, body)), response: Value::Null }
    }

    /// A constant multipart boundary is safe: a delimiter starts with CR, and `jsonl` contains none.
    pub(super) fn upload(jsonl: &str) -> Self {
        let body = format!(
            "--structured-core-batch\r\nContent-Disposition: form-data; name=\"purpose\"\r\n\r\nbatch\r\n\
             --structured-core-batch\r\nContent-Disposition: form-data; name=\"file\"; filename=\"batch.jsonl\"\r\n\
             Content-Type: application/jsonl\r\n\r\n{jsonl}\r\n--structured-core-batch--\r\n"
        );
        Self::post("/files", "multipart/form-data; boundary=structured-core-batch", body)
    }
}

impl Task for ResourceRequest {
    fn build_request(&mut self, context: &RouteContext) -> Result<HttpRequest, Error> {
        let Some((content_type, body)) = &self.content else {
            return context.provider.build_http_request("GET", &self.path, &[], String::new());
        };
        let headers = [("content-type".into(), (*content_type).into())];
        context.provider.build_http_request("POST", &self.path, &headers, body.clone())
    }

    fn parse_body(&mut self, _: &RouteContext, status: u16, body: &[u8]) -> Result<(), Error> {
        self.response = serde_json::from_slice(body).unwrap_or_default();
        if (200..300).contains(&status) && self.response["id"].is_string() {
            return Ok(());
        }
        Err(parse_api_error(Some(status), &String::from_utf8_lossy(body)))
    }

    /// A `POST` is retried only after a 429. After any other error the batch may already exist, and
    /// would be billed twice.
    fn can_resend(&self, error: &Error) -> bool {
        self.content.is_none() || error.status() == Some(429)
    }
}
