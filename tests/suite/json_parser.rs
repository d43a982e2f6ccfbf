//! Differential tests of the JSON parser against serde_json, and of formats against `jsonschema`.

use fastrand::Rng;
use serde::Deserialize;
use serde_json::json;
use structured_core::{Request, StructuredOutput, from_str};

use crate::support::{Note, build_body, build_chat_response, generate, parse_response};

/// Concatenates between 1 and `max_count` random tokens.
fn concat_random_tokens(tokens: &[&str], max_count: usize, random: &mut Rng) -> String {
    (0..random.usize(1..=max_count)).map(|_| *random.choice(tokens).unwrap()).collect()
}

/// Returns the results of this crate and of serde_json.
fn parse_with_both<T: StructuredOutput>(json: &str) -> (Option<T>, Option<T>) {
    (from_str(&format!("{{\"value\":{json}}}")).ok(), serde_json::from_str(json).ok())
}

#[test]
fn strings_match_serde_json() {
    let tokens = [
        "a",
        "eight by",
        "é",
        "🦀",
        "\\",
        "\\\\",
        "\\\"",
        "\\n",
        "\\/",
        "\\u00e9",
        "\\ud83e",
        "\\udd80",
        "\\u12",
        "\\x",
        "\n",
        "\u{7f}",
        "\"",
        "\\u+123",
        "a long plain run of more than thirty-two bytes",
    ];
    let mut random = Rng::with_seed(1);
    let mut accepted_count = 0;
    for _ in 0..20_000 {
        let json = format!("\"{}\"", concat_random_tokens(&tokens, 8, &mut random));
        let (actual, expected) = parse_with_both::<String>(&json);
        assert_eq!(actual, expected, "{json}");
        accepted_count += usize::from(actual.is_some());
    }
    assert!(accepted_count > 2000);
}

#[test]
fn numbers_match_serde_json() {
    let tokens = [
        "-",
        "0",
        "1",
        "9",
        "25",
        "123456789",
        ".",
        "e",
        "E",
        "+",
        "00",
        "308",
        "4503599627370497",
    ];
    let mut random = Rng::with_seed(2);
    let mut accepted_count = 0;
    for _ in 0..30_000 {
        let json = concat_random_tokens(&tokens, 6, &mut random);
        let (actual, expected) = parse_with_both::<f64>(&json);
        assert_eq!(actual.map(f64::to_bits), expected.map(f64::to_bits), "{json}");
        accepted_count += usize::from(actual.is_some());
        match parse_with_both::<i64>(&json) {
            (Some(integer), None) => assert_eq!(Some(integer as f64), actual, "{json}"),
            (actual, expected) => assert_eq!(actual, expected, "{json}"),
        }
    }
    assert!(accepted_count > 3000);
}

#[test]
fn arrays_and_literals_match_serde_json() {
    let tokens =
        ["[", "[", "]", "]", ",", " ", "\n", "true", "null", "nul", "false", "\u{a0}", "[]"];
    let mut random = Rng::with_seed(3);
    let mut accepted_count = 0;
    for _ in 0..30_000 {
        let json = format!("[{}]", concat_random_tokens(&tokens, 6, &mut random));
        let (actual, expected) = parse_with_both::<Vec<Option<Vec<Option<bool>>>>>(&json);
        assert_eq!(actual, expected, "{json}");
        accepted_count += usize::from(actual.is_some());
    }
    assert!(accepted_count > 1000);
}

#[test]
fn strings_round_trip_through_json() {
    let mut random = Rng::with_seed(4);
    for length in 0..400 {
        let text =
            generate::generate_string(length, &mut random) + &"plain ".repeat(random.usize(..20));
        assert_eq!(build_body(&Request::<Note>::new(&text).user(&text), "openai")["input"], text);
        assert_eq!(
            parse_response::<Note>(
                "openai-chat",
                &build_chat_response(&json!({"note": text}).to_string())
            )
            .unwrap()
            .value
            .note,
            text
        );
    }
}

#[test]
fn format_validation_matches_jsonschema() {
    macro_rules! assert_formats_agree {
        ($($format:literal: $($text:literal)*;)*) => {$({
            #[derive(Deserialize, StructuredOutput)]
            struct Formatted(#[structured(format = $format)] String);
            let validator = jsonschema::options().should_validate_formats(true).build(&json!({"format": $format})).unwrap();
            for text in [$($text,)* "", "x y", "é"] {
                let actual = from_str::<Formatted>(&json!({"value": text}).to_string());
                assert_eq!(actual.is_ok(), validator.is_valid(&json!(text)), "{} {text}", $format);
            }
        })*};
    }
    assert_formats_agree! {
        "date": "2024-02-29" "2025-02-29" "2025-02-31" "1900-02-29" "2000-02-29" "2025-13-01" "2025-00-10" "2025-1-01" "+025-01-01" "2025-04-31";
        "time": "10:00:00Z" "10:00:00" "23:59:60Z" "22:59:60Z" "15:59:60-08:00" "01:29:60+01:30" "24:00:00Z" "10:00:00.5+02:00" "10:00:00.Z" "10:00:00+24:00" "10:00:00z";
        "date-time": "2025-01-01T10:00:00Z" "2025-01-01t10:00:00z" "2025-01-01 10:00:00Z" "2025-01-01T10:00:00" "2025-02-30T10:00:00Z";
        "duration": "P4DT12H30M5S" "PT1D" "P" "PT" "P1YT" "P2W" "P1Y2W" "P2D1Y" "PT36H" "P1" "1D" "P1M" "PT0S";
        "email": "a@b.org" "a.b+c@d.e" ".a@b.org" "a..b@c.org" "a@" "@b.org" "a@[127.0.0.1]" "\"a b\"@c.org" "a@b=c.org" "a b@c.org";
        "hostname": "example.org" "a-b.c" "-a.org" "a-.org" "a_b.org" "a..b" "1host";
        "ipv4": "1.2.3.4" "1.2.3" "256.1.1.1" "01.2.3.4";
        "ipv6": "::1" "1::2::3" "12345::" "::ffff:1.2.3.4";
        "uuid": "2eb8aa08-aa98-11ea-b4aa-73b441d16380" "2EB8AA08-AA98-11EA-B4AA-73B441D16380" "2eb8aa08aa9811eab4aa73b441d16380" "2eb8aa08-aa98-11ea-b4ga-73b441d16380";
        "uri": "https://example.org/a?b=c#d" "mailto:a@b.org" "//example.org" "/a" "http://a b" "http://a/%zz" "1a:b";
    }
}
