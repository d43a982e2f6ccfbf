//! Joins a base URL with an endpoint path, and decides whether a URL is safe for an API key.

use std::net::IpAddr;

use super::dialect::Dialect;
use super::dialects::{Endpoint, get_protocol};
use super::environment::build_missing_setting_error;
use super::provider_profile::ProviderProfile;
use super::url::UrlParts;
use crate::error::Error;

/// Returns the URL of `endpoint_path`, adding the API version unless `base_url` has one.
pub(super) fn join_url(
    base_url: &str,
    endpoint_path: &str,
    profile: &ProviderProfile,
) -> Result<String, Error> {
    if base_url.is_empty() {
        let variables = profile.base_url_variables;
        return Err(build_missing_setting_error(profile.name, "base URL", variables, "base_url"));
    }
    // These errors omit the URL, because it can be an API key or contain a password.
    let base = UrlParts::split(base_url);
    let Some(scheme) = base.http_scheme() else {
        return Err(Error::config("`base_url` must start with http:// or https://"));
    };
    if base.fragment.is_some() {
        return Err(Error::config(
            "`base_url` must not contain `#`; remove it or encode it as %23",
        ));
    }
    let authority = &base.authority_and_path[..base.authority_and_path.len() - base.path.len()];
    let base_path = strip_endpoint_suffix(base.path.trim_end_matches('/'));
    let (base_path, version_path) = resolve_version(base_path, profile);
    let query = base.query.unwrap_or_default();
    let query_separator = match query {
        "" => "",
        _ if endpoint_path.contains('?') => "&",
        _ => "?",
    };
    Ok([scheme, "://", authority, base_path, version_path, endpoint_path, query_separator, query]
        .concat())
}

/// Removes any dialect's endpoint from `path`. Users often set the full URL as the base URL.
fn strip_endpoint_suffix(path: &str) -> &str {
    let strip_endpoint = |dialect: &Dialect| match get_protocol(*dialect).endpoint {
        Endpoint::Versioned(suffix) | Endpoint::Unversioned(suffix) => path.strip_suffix(suffix),
        Endpoint::PerModel(_) => None,
    };
    Dialect::ALL.iter().find_map(strip_endpoint).unwrap_or(path)
}

/// Returns `base_path` without any segment that would be duplicated, and the version to append.
fn resolve_version<'a>(base_path: &'a str, profile: &ProviderProfile) -> (&'a str, &'static str) {
    if let Endpoint::Unversioned(endpoint) = get_protocol(profile.dialect).endpoint {
        return (strip_overlap(strip_overlap(base_path, "/v1"), endpoint), "");
    }
    // The endpoint paths of a cloud platform include the version.
    if profile.cloud.is_some() {
        return (strip_overlap(strip_overlap(base_path, "/v1"), "/v1beta1"), "");
    }
    if base_path.split('/').any(is_version_segment) {
        return (base_path, "");
    }
    (strip_overlap(base_path, profile.version_path), profile.version_path)
}

/// Azure's `deployments` routes have their version in the query.
fn is_version_segment(segment: &str) -> bool {
    segment == "deployments" || matches!(segment.as_bytes(), [b'v', b'0'..=b'9', ..])
}

/// Removes the first segment of `next_path`, such as `/openai` in `/openai/v1`, from the end of
/// `base_path`.
fn strip_overlap<'a>(base_path: &'a str, next_path: &str) -> &'a str {
    let second_slash = next_path.match_indices('/').nth(1);
    let first_segment = second_slash.map_or(next_path, |(offset, _)| &next_path[..offset]);
    base_path.strip_suffix(first_segment).unwrap_or(base_path)
}

/// Returns whether `url` uses plain HTTP to a host that is not known to be on a private network.
pub(super) fn is_insecure_url(url: &str) -> bool {
    if !url.starts_with("http://") {
        return false;
    }
    let parts = UrlParts::split(url);
    // URL parsers disagree on whether a backslash ends the host, so the host is then unknown.
    parts.path.starts_with('\\') || !is_private_host(parts.host)
}

fn is_private_host(host: &str) -> bool {
    match host.trim_matches(['[', ']']).parse().map(|ip: IpAddr| ip.to_canonical()) {
        Ok(IpAddr::V4(ip)) => {
            // 100.64.0.0/10 is the shared address space, which Tailscale and some clusters use.
            let is_shared = matches!(ip.octets(), [100, 64..128, ..]);
            ip.is_loopback()
                || ip.is_private()
                || ip.is_link_local()
                || ip.is_unspecified()
                || is_shared
        }
        Ok(IpAddr::V6(ip)) => {
            ip.is_loopback()
                || ip.is_unspecified()
                || ip.is_unique_local()
                || ip.is_unicast_link_local()
        }
        Err(_) => is_private_host_name(host),
    }
}

fn is_private_host_name(host: &str) -> bool {
    const PRIVATE_SUFFIXES: [&str; 5] = ["local", "internal", "lan", "svc", "localhost"];
    let name = host.strip_suffix('.').unwrap_or(host).to_ascii_lowercase();
    // A URL parser can decode percent escapes and non-ASCII dots into a public name.
    if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)) {
        return false;
    }
    match name.rsplit_once('.') {
        Some((_, suffix)) => PRIVATE_SUFFIXES.contains(&suffix),
        // A decimal or hexadecimal number is parsed as an IPv4 address.
        None => !name.starts_with("0x") && !name.bytes().all(|byte| byte.is_ascii_digit()),
    }
}

/// Converts the value of a base URL environment variable to a URL.
///
/// If `default_url` is on localhost, `value` is interpreted as Ollama interprets `OLLAMA_HOST`: the
/// scheme, host and port are optional. Without a scheme, the default port and path apply.
pub(super) fn normalize_env_url(value: &str, default_url: &str) -> String {
    let default = UrlParts::split(default_url);
    if default.host != "localhost" {
        return value.into();
    }
    let value = value.trim_matches(['"', '\'']).trim();
    if value == "ollama.com" {
        return "https://ollama.com".into();
    }
    let parts = UrlParts::split(value);
    let mut url = format!("{}://", parts.scheme.unwrap_or("http"));
    if parts.userinfo.is_some() {
        url += parts.authority_and_path;
    } else {
        url += &normalize_listen_address(parts.host);
        let port = parts.port.filter(|port| port.parse::<u16>().is_ok());
        if let Some(port) = port.or(default.port.filter(|_| parts.scheme.is_none())) {
            url.extend([":", port]);
        }
        let uses_default_path = parts.scheme.is_none() && parts.path.is_empty();
        url += if uses_default_path { default.path } else { parts.path };
    }
    for (delimiter, component) in [("?", parts.query), ("#", parts.fragment)] {
        if let Some(component) = component {
            url.extend([delimiter, component]);
        }
    }
    url
}

/// Converts the address on which a server listens to a host to which a client can connect.
fn normalize_listen_address(host: &str) -> String {
    match host {
        "" | "0.0.0.0" => "127.0.0.1".into(),
        "::" | "[::]" => "[::1]".into(),
        _ if host.contains(':') && !host.starts_with('[') => format!("[{host}]"),
        _ => host.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_insecure_host(host: &str) -> bool {
        is_insecure_url(&format!("http://{host}/v1"))
    }

    #[test]
    fn http_to_a_private_host_is_allowed() {
        let addresses = "127.0.0.1 0.0.0.0 10.1.2.3:80 172.16.0.1 172.31.255.255 192.168.0.9 \
            169.254.1.1 100.64.0.1 100.127.0.1 [::1]:80 [fd00::1] [fe80::1] [::ffff:10.0.0.1]";
        let names = "localhost LOCALHOST. gpu gpu.lan a.b.svc a.internal a.local user:pw@localhost";
        for host in addresses.split_whitespace().chain(names.split_whitespace()) {
            assert!(!is_insecure_host(host), "{host}");
        }
    }

    #[test]
    fn http_to_any_other_host_is_insecure() {
        let addresses = "192.0.2.1 172.32.0.1 100.128.0.1 [2001:db8::1] [::ffff:192.0.2.1]";
        let numbers = "3221225985 0xc0000201 0XC0000201 0300.0.2.1 192.513";
        let names = "example.org example.org. local.example.org example%2Eorg example。org";
        let ambiguous = r"localhost@example.org localhost:80@example.org example.org\@localhost
            localhost\@example.org example.org#@localhost example.org?.local";
        for host in
            [addresses, numbers, names, ambiguous].into_iter().flat_map(str::split_whitespace)
        {
            assert!(is_insecure_host(host), "{host}");
        }
        assert!(is_insecure_host(""));
    }

    #[test]
    fn https_is_always_allowed() {
        assert!(!is_insecure_url("https://example.org/v1"));
    }

    #[test]
    fn local_server_variable_gets_defaults() {
        for (value, expected) in [
            ("gpu", "http://gpu:8000/v1"),
            (":9000", "http://127.0.0.1:9000/v1"),
            ("'0.0.0.0'", "http://127.0.0.1:8000/v1"),
            ("::", "http://[::1]:8000/v1"),
            ("fd00::1", "http://[fd00::1]:8000/v1"),
            ("gpu/llm?a=b", "http://gpu:8000/llm?a=b"),
            ("https://gpu", "https://gpu"),
            ("user:pw@gpu:1/v1", "http://user:pw@gpu:1/v1"),
        ] {
            assert_eq!(normalize_env_url(value, "http://localhost:8000/v1"), expected);
        }
        assert_eq!(normalize_env_url("gpu", "https://api.example.org/v1"), "gpu");
    }

    #[test]
    fn overlapping_segment_is_stripped() {
        assert_eq!(strip_overlap("/proxy/openai", "/openai/v1"), "/proxy");
        assert_eq!(strip_overlap("/myopenai", "/openai/v1"), "/myopenai");
        assert_eq!(strip_overlap("/proxy", ""), "/proxy");
    }
}
