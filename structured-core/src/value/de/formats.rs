//! Validators for the string formats of JSON Schema.
//!
//! Servers enforce at most the syntax of a format, so they accept a date such as 2025-02-31.

use std::net::{Ipv4Addr, Ipv6Addr};

pub(super) fn has_format(text: &str, format: &str) -> bool {
    match format {
        "date-time" => {
            text.split_once(['T', 't']).is_some_and(|(day, time)| is_date(day) && is_time(time))
        }
        "date" => is_date(text),
        "time" => is_time(text),
        "duration" => is_duration(text),
        "email" => is_email(text),
        "hostname" => is_hostname(text),
        "ipv4" => text.parse::<Ipv4Addr>().is_ok(),
        "ipv6" => text.parse::<Ipv6Addr>().is_ok(),
        "uuid" => {
            text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
                && has_only_characters(text, u8::is_ascii_hexdigit, "-")
        }
        "uri" => is_uri(text),
        _ => false,
    }
}

fn has_only_characters(text: &str, is_allowed: fn(&u8) -> bool, extra_characters: &str) -> bool {
    !text.is_empty()
        && text.bytes().all(|byte| is_allowed(&byte) || extra_characters.as_bytes().contains(&byte))
}

/// Parses groups of digits that have the given `widths`, delimited by `separator`.
fn parse_digit_groups<const N: usize>(
    text: &str,
    separator: char,
    widths: [usize; N],
) -> Option<[u32; N]> {
    let mut parts = text.split(separator);
    let mut values = [0; N];
    for (value, width) in values.iter_mut().zip(widths) {
        let digits = parts.next().filter(|part| {
            part.len() == width && has_only_characters(part, u8::is_ascii_digit, "")
        });
        *value = digits?.parse().ok()?;
    }
    parts.next().is_none().then_some(values)
}

fn is_date(text: &str) -> bool {
    let Some([year, month @ 1..=12, day @ 1..=31]) = parse_digit_groups(text, '-', [4, 2, 2])
    else {
        return false;
    };
    let is_leap_year = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    day <= match month {
        2 => 28 + u32::from(is_leap_year),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

fn is_time(text: &str) -> bool {
    const MINUTES_PER_DAY: u32 = 24 * 60;
    let (clock, zone) = text.split_at(text.find(['Z', 'z', '+', '-']).unwrap_or(text.len()));
    let (clock, fraction) = clock.split_once('.').unwrap_or((clock, "0"));
    let minutes_to_utc = match zone
        .split_at_checked(1)
        .map(|(sign, offset)| (sign, offset, parse_digit_groups(offset, ':', [2, 2])))
    {
        Some(("Z" | "z", "", _)) => 0,
        Some(("+", _, Some([hours @ 0..24, minutes @ 0..60]))) => {
            MINUTES_PER_DAY - (hours * 60 + minutes)
        }
        Some(("-", _, Some([hours @ 0..24, minutes @ 0..60]))) => hours * 60 + minutes,
        _ => return false,
    };
    let Some([hour @ 0..24, minute @ 0..60, second]) = parse_digit_groups(clock, ':', [2, 2, 2])
    else {
        return false;
    };
    let is_leap_second = second == 60
        && (hour * 60 + minute + minutes_to_utc) % MINUTES_PER_DAY == MINUTES_PER_DAY - 1;
    (second < 60 || is_leap_second) && has_only_characters(fraction, u8::is_ascii_digit, "")
}

fn is_duration(text: &str) -> bool {
    // Each number is followed by a unit, and the units are in order.
    let has_units = |part: &str, units: &str| {
        let mut units = units.chars();
        part.split_inclusive(|c: char| !c.is_ascii_digit()).all(|component| {
            let unit = component.trim_start_matches(|c: char| c.is_ascii_digit());
            unit.len() < component.len() && units.any(|next| unit.starts_with(next))
        })
    };
    match text.strip_prefix('P').map(|rest| (rest, rest.split_once('T'))) {
        None | Some(("", _) | (_, Some((_, "")))) => false,
        Some((_, Some((date, time)))) => has_units(date, "YMD") && has_units(time, "HMS"),
        Some((date, None)) => has_units(date, "YMD") || has_units(date, "W"),
    }
}

fn is_hostname(text: &str) -> bool {
    let is_label = |label: &str| {
        label.len() <= 63
            && label.trim_matches('-') == label
            && has_only_characters(label, u8::is_ascii_alphanumeric, "-")
    };
    text.len() <= 253 && text.split('.').all(is_label)
}

fn is_email(text: &str) -> bool {
    let Some((local, domain)) = text.rsplit_once('@') else { return false };
    let is_atom =
        |atom| has_only_characters(atom, u8::is_ascii_alphanumeric, "!#$%&'*+-/=?^_`{|}~");
    let is_local_valid = match local.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(quoted) => has_only_characters(quoted, u8::is_ascii_graphic, " "),
        None => local.split('.').all(is_atom),
    };
    let is_domain_valid = match domain.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(ip) => ip
            .strip_prefix("IPv6:")
            .map_or_else(|| has_format(ip, "ipv4"), |ip| has_format(ip, "ipv6")),
        None => is_hostname(domain),
    };
    local.len() <= 64 && is_local_valid && is_domain_valid
}

fn is_uri(text: &str) -> bool {
    let Some((scheme, rest)) = text.split_once(':') else { return false };
    let is_escape = |after: &str| {
        after.get(..2).is_some_and(|hex| has_only_characters(hex, u8::is_ascii_hexdigit, ""))
    };
    scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && has_only_characters(scheme, u8::is_ascii_alphanumeric, "+-.")
        && has_only_characters(text, u8::is_ascii_alphanumeric, "-._~:/?#[]@!$&'()*+,;=%")
        && rest.matches('#').count() <= 1
        && rest.split('%').skip(1).all(is_escape)
}
