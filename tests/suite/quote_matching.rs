//! The rules that decide which part of a source a quote matches.

use std::collections::BTreeMap;
use std::ops::Range;

use fastrand::Rng;
use serde::Deserialize;
use serde_json::json;
use structured_core::Request;

use crate::support::{build_chat_response, build_provider};

/// Returns the range of `source` that `quote` matches, or `None` if the quote is a violation.
fn find_range(source: &str, quote: &str) -> Option<Range<usize>> {
    let request = Request::<String>::new("m").quoted("").source(source);
    let response = build_chat_response(&json!({"value": quote}).to_string());
    match request.parse(&build_provider("openai-chat"), 200, response.as_bytes()) {
        Ok(answer) => {
            let range = answer.quotes[0].range.clone();
            assert_eq!(answer.value, source[range.clone()]);
            Some(range)
        }
        Err(error) => {
            assert_eq!(error.violations()[0].path(), "value", "{error}");
            None
        }
    }
}

fn find_text<'a>(source: &'a str, quote: &str) -> Option<&'a str> {
    find_range(source, quote).map(|range| &source[range])
}

/// Splits `marked` into a source and the range that `[` and `]` delimit in it.
fn parse_marked_source(marked: &str) -> (String, Range<usize>) {
    (marked.replace(['[', ']'], ""), marked.find('[').unwrap()..marked.find(']').unwrap() - 1)
}

/// Asserts that the marked text of each case, used as the quote, matches at its own range.
#[track_caller]
fn assert_accepted(cases: &[&str]) {
    let mut failures = cases.to_vec();
    failures.retain(|marked| {
        let (source, range) = parse_marked_source(marked);
        find_range(&source, &source[range.clone()]) != Some(range)
    });
    assert_eq!(failures, [""; 0]);
}

/// Asserts that the marked text of each case matches nothing, in its own case or in upper case.
#[track_caller]
fn assert_rejected(cases: &[&str]) {
    let mut failures = cases.to_vec();
    failures.retain(|marked| {
        let (source, range) = parse_marked_source(marked);
        let quote = &source[range];
        find_range(&source, quote).or(find_range(&source, &quote.to_uppercase())).is_some()
    });
    assert_eq!(failures, [""; 0]);
}

#[test]
fn exact_match_has_priority() {
    assert_accepted(&[
        "Contact us about shipping to the [US].",
        "You may cancel until [May].",
        "Please send the bill to [Bill].",
        "Those who travel should follow [WHO] advice.",
        "Standby draw is 5 mW; the plant delivers [5 MW].",
        "The board is 6' long and [6\"] wide.",
        "New\nYork or [New York]",
        "cafe\u{301} or [café]",
        "Masse or [Maße]",
        "3–5 or [3-5]",
        "rm or [RM]9.00",
        "A [a a]",
    ]);
}

#[test]
fn same_case_has_priority_among_inexact_matches() {
    assert_eq!(find_text("5 mW or 5\u{a0}MW", "5 MW"), Some("5\u{a0}MW"));
    assert_eq!(find_text("6' long and 6” wide", "6\""), Some("6”"));
    assert_eq!(find_text("rm9 or RM  9 or RM 9", "RM\n9"), Some("RM  9"));
}

#[test]
fn delimited_occurrence_has_priority() {
    assert_accepted(&["115 or 15.5 or [15].", "A15 or [15]", "party [art]", "15kg or [15] kg"]);
}

#[test]
fn whitespace_case_composition_and_punctuation_style_are_ignored() {
    for (source, quote, expected) in [
        ("in New\r\n   York , NY ", " new york, ny", "New\r\n   York , NY"),
        ("Die STRASSE.", "Straße", "STRASSE"),
        ("ΟΔΟΣ", "οδος", "ΟΔΟΣ"),
        ("a cafe\u{301}!", "CAFÉ", "cafe\u{301}"),
        ("한 국", "\u{1112}\u{1161}\u{11ab}", "한"),
        ("he said “it’s 3–5”", "\"it's 3-5\"", "“it’s 3–5”"),
        ("he said “no”", "'no'", "“no”"),
        ("東京\n都に", "東京都", "東京\n都"),
        ("a 15\u{a0}% cut", "15%", "15\u{a0}%"),
        ("party ART", "art", "ART"),
    ] {
        assert_eq!(find_text(source, quote), Some(expected), "{quote} in {source}");
    }
}

#[test]
fn other_differences_are_not_ignored() {
    for (source, quote) in [
        ("café", "cafe"),
        ("Straße", "stras"),
        ("x²", "x2"),
        ("a, b", "a b"),
        ("the rapist", "therapist"),
        ("1 5", "15"),
        ("1. 5", "1.5"),
        ("a b", " "),
        ("a \u{200b} b", "\u{200b}"),
        ("\u{1112}\u{1161}\u{11ab}", "하"),
        ("", "a"),
        ("Signed at the annual meeting.", "Ann"),
        ("مبلغ ۱۲۵۰ تومان", "250 تومان"),
        ("An area of 10² m.", "area of 102 m"),
        ("Это мой дом.", "мои дом"),
    ] {
        assert_eq!(find_text(source, quote), None, "{quote} in {source}");
    }
}

#[test]
fn match_does_not_split_a_word() {
    assert_rejected(&[
        "The device is un[safe for children].",
        "The patient is fe[male].",
        "[kettle]s",
        "не[безопасно]",
        "α[κίνδυνο]",
        "ال[كتاب]",
        "לא[חוקי]",
        "अ[सुरक्षित]",
        "불[가능]",
        "[한]국",
        "ｕｎ[ｓａｆｅ]",
        "𝐮𝐧[𝐬𝐚𝐟𝐞]",
        // Apostrophes and hyphens.
        "[We can]'t ship it.",
        "[We can]’t ship it.",
        "[We can’]t ship it.",
        "[We can]ʼt ship it.",
        "O'[Neil]",
        "[O]'Shea",
        "col·[lecció]",
        "The deposit is non-[refundable].",
        "Non‑[refundable]",
        "non–[refundable]",
        "Non-\n[Refundable]",
        "[We can]′t ship it.",
        "twenty-[five] days",
        "un-\n[safe]",
        "UN- \r\n   [SAFE]",
        "[harm]-\nless",
        "un\u{ad}\n[safe]",
        // Invisible characters and ligature placeholders.
        "un\u{ad}[safe]",
        "un[\u{ad}safe]",
        "un\u{200b}[safe]",
        "[harm]\u{2060}\u{feff}less",
        "un\u{200f}\u{7}[safe]",
        "نمی\u{200c}[شود]",
        "[نمی]\u{200c}شود",
        "insuf\u{e001}[cient]",
        "[of]\u{fffd}ce",
    ]);
}

#[test]
fn match_does_not_split_a_grapheme_cluster() {
    assert_rejected(&[
        "[cafe]\u{301}",
        "re\u{301}[sume]",
        "a [=]\u{338} b",
        "[कम]ी",
        "[か]\u{3099}",
        "[ｶ]ﾞ",
        "[น]้ำ",
        "ไ[ม่]",
        "[👍]🏽",
        "👩\u{200d}[🚀]",
        "🇨[🇦🇺]🇸",
    ]);
}

#[test]
fn match_does_not_split_a_number() {
    assert_rejected(&[
        "[125]0",
        "1[250]",
        "1,[250]",
        "[1],250",
        "[1,]250",
        "[12].50",
        "12[.50]",
        "1'[250]",
        "1_[250]",
        "1\u{202f}[000]",
        "Total 1 [250 EUR]",
        "Total [12] 500 EUR",
        "[1 250] 000",
        "[3.141] 592",
        "10:[30]",
        "Due 2027-01-[07]",
        "Due [2027-01]-07",
        "Due [2027]-01-07",
        "Due 25-12-[2018]",
        "1.5×[10³]",
        "[1.5] x 10^3",
        "３・[５％]",
        "[3] 万元",
        "[10]²",
        "10⁻[³]",
        "10^[3]",
        "1e-[5]",
        "[1]e-5",
        "[1]E5",
        "The fee is 1\u{200b}[250 dollars].",
        "1\u{200e},\u{200e}[250]",
        "1\u{fe0f}[250]",
        // Other scripts.
        "[١٢]٣",
        "٣٫[٥]",
        "مبلغ ۱،[۲۵۰،۰۰۰ ریال] است.",
        "1،[250،000]",
        "१,[२५,०००]",
        "ราคา๑[๒๕]บาท",
        "１，[２５０]",
        "三[十五]天",
        "[三十]五天",
        "[3]万円",
        "1万[5000]円",
        "[3]만원",
        "三点[五]",
    ]);
}

#[test]
fn match_does_not_split_a_fraction() {
    assert_rejected(&[
        "Take 1/[2 tablet daily].",
        "[Take 1]/2 tablet",
        "1⁄[2]",
        "１／[２]",
        "1 / [2 tablet]",
        "[1]½",
        "1 [½ cups]",
        "1 [1/2 cups]",
        "[add 2] 3/4 cups",
        "1-[1/2 inch]",
        "2 [11/16 inch]",
        "三分之[一]",
        "3分の[1]",
    ]);
}

#[test]
fn match_neither_drops_nor_adds_a_sign_or_decimal_point() {
    assert_rejected(&[
        "owes -[5]",
        "owes –[5]",
        "x−[5]",
        "±[5]",
        "－[5]",
        "温度-[5]度",
        "-\u{200e}[5]",
        "-10--[5]",
        "is .[5]",
        "is -[.5]",
        "$.[50]",
        "$-[250]",
        "owes -[$250]",
        "owes -$[250]",
        "owes -₪ [250]",
        "owes -RM[9.00]",
        "owes -[USD 250]",
        "owes -US$[250]",
        "ROUNDING RM-[0.02]",
        "owes -Rs. [500]",
        "owes -[kr 500]",
        "owes -R [500]",
        "owes −Rp[5.000]",
        "EUR-[500]",
        "Temp.-[5 C]",
        "온도는-[5도]",
        "负[五度]",
        "dose ,[5 mg]",
        "3[-5]",
        "COVID[-19]",
        "No[.5]",
    ]);
}

#[test]
fn adjacent_punctuation_units_and_unspaced_scripts_do_not_prevent_a_match() {
    assert_accepted(&[
        "RM[9.00]",
        "[5]mg",
        "pages 3-[5]",
        "pages [3]-5",
        "5%-[10%]",
        "100元-[200元]",
        "2023年—[2024年]",
        "5€-[10€]",
        "INV-[500]",
        "2027-01-07 - [2027-01-09]",
        "owes [-Rs. 500]",
        "a,[5 mg]",
        "COVID-[19]",
        "GPT-[3.5]",
        "US[$250]",
        "is $[250]",
        "is [-$2.50].",
        "RM[-0.02]",
        "No.[5]",
        "total....[5]",
        "- [5 apples]",
        "-[Add 2 eggs]",
        "①[5 apples]",
        "in 2018 [250] people",
        "9.50 [100]",
        "2 [1/12/2018]",
        "1\n[250]",
        "[Ann]'s book",
        "'[Ann]'",
        "l’[Italie]",
        "[Paris]-based",
        "canon-[law]",
        "list-\n[Next]",
        "\u{feff}[Ann]\u{200f}",
        "[خانه]\u{200c} ما",
        "我住在[北京]市",
        "交货期为[三十]天",
        "[東京]タワーへ",
        "新しい[iPhone]を",
        "ฉันอยู่[กรุงเทพ]มานาน",
        "ខ្ញុំ[ស្រលាញ់]អ្នក",
        "🇨🇦[🇺🇸]",
    ]);
}

/// Words and numbers that no match may split. Several are substrings or case variants of others.
#[rustfmt::skip]
const TOKENS: &[&str] = &[
    "safe", "unsafe", "Safe", "us", "US", "mW", "MW", "can", "can't", "male", "fe\u{ad}male",
    "cafe", "cafe\u{301}", "café", "Straße", "ǅ", "İs", "мой", "домой", "οδος", "كتاب", "الكتاب",
    "कम", "कमी", "가능", "불가능", "2", "12", "1/2", "2.5", "12.50", "-2", "-$12", ".5", "1,250",
    "1\u{200b}250", "1e-2", "10²", "۱،۲۵۰", "۱۲", "१२", "十五", "三十五", "🦀", "👍🏽",
];
const SEPARATORS: &[&str] = &[" ", "  ", "\r\n", "\t ", "; ", " (", ") ", " “", "” ", "! "];

/// Returns a random source and the ranges of its tokens.
fn generate_source(random: &mut Rng) -> (String, Vec<Range<usize>>) {
    let mut source = String::new();
    let mut tokens = Vec::new();
    for _ in 0..10 {
        let token = random.choice(TOKENS).unwrap();
        // One space would make a mixed number of the previous token and the fraction.
        if *token == "1/2" {
            source.push(' ');
        }
        tokens.push(source.len()..source.len() + token.len());
        source.extend([*token, *random.choice(SEPARATORS).unwrap()]);
    }
    (source, tokens)
}

#[test]
fn word_aligned_substring_is_returned_unchanged() {
    let mut random = Rng::with_seed(21);
    for _ in 0..1000 {
        let (source, tokens) = generate_source(&mut random);
        let first = random.usize(..tokens.len());
        let last = random.usize(first..tokens.len().min(first + 3));
        let quote = &source[tokens[first].start..tokens[last].end];
        assert_eq!(find_text(&source, quote), Some(quote), "in {source:?}");
    }
}

/// The oracle is the generator's record of the tokens, which shares no code with the matcher.
#[test]
fn no_match_starts_or_ends_inside_a_token() {
    let mut random = Rng::with_seed(22);
    let mut match_count = 0;
    for _ in 0..3000 {
        let (source, tokens) = generate_source(&mut random);
        let characters: Vec<_> = source.chars().collect();
        let start = random.usize(..characters.len());
        let substring: String = characters[start..].iter().take(random.usize(1..9)).collect();
        let quote = match random.u8(..3) {
            0 => substring,
            1 => substring.to_uppercase(),
            _ => random.choice(TOKENS).unwrap().to_lowercase(),
        };
        let Some(range) = find_range(&source, &quote) else { continue };
        match_count += 1;
        let is_split = |token: &&Range<usize>| {
            [range.start, range.end]
                .iter()
                .any(|offset| token.start < *offset && *offset < token.end)
        };
        assert_eq!(tokens.iter().find(is_split), None, "{quote:?} at {range:?} in {source:?}");
    }
    assert!((500..2500).contains(&match_count), "{match_count} of 3000 quotes matched");
}

#[test]
fn words_match_with_any_case_and_whitespace() {
    let words =
        ["Tea", "éclair", "ǅ", "İs", "Straße", "12", "3.5", "東京", "“so”", "a—b", "(x)", "🦀"];
    let mut random = Rng::with_seed(16);
    for _ in 0..500 {
        let sequence: Vec<_> = (0..8).map(|_| words[random.usize(..words.len())]).collect();
        let source: String = sequence
            .iter()
            .flat_map(|word| [word, [" ", "\r\n", "\t "][random.usize(..3)]])
            .collect();
        let start = random.usize(..8);
        let quote = sequence[start..=random.usize(start..8)].join(" ");
        let matched = find_text(&source, &quote.to_uppercase())
            .unwrap_or_else(|| panic!("{quote} in {source}"));
        assert_eq!(matched.split_whitespace().collect::<Vec<_>>().join(" "), quote);
    }
}

/// A quadratic comparison of overlapping occurrences would make 10^10 steps here.
#[test]
fn periodic_source_and_quote_match() {
    let source = "ab ".repeat(100_000) + "aB";
    let quote = "ab ".repeat(50_000) + "aB";
    assert_eq!(find_range(&source, &quote), Some(150_000..source.len()));
}

/// Uses the OCR text and labels of ICDAR 2019 SROIE (Huang et al.).
#[test]
#[ignore = "needs STRUCTURED_CORPORA"]
fn receipt_labels_match_their_text() {
    #[derive(Deserialize)]
    struct Receipt {
        text: String,
        labels: BTreeMap<String, String>,
    }
    let collapse_whitespace = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let directory = std::env::var("STRUCTURED_CORPORA").unwrap();
    let corpus = std::fs::read_to_string(format!("{directory}/receipts.jsonl")).unwrap();
    let mut label_count = 0;
    let mut match_count = 0;
    for line in corpus.lines() {
        let Receipt { text, labels } = serde_json::from_str(line).unwrap();
        for (field, label) in labels {
            let collapsed = collapse_whitespace(&label);
            if collapsed.is_empty() || !collapse_whitespace(&text).contains(&collapsed) {
                continue;
            }
            label_count += 1;
            match find_text(&text, &label) {
                Some(_) => match_count += 1,
                None => println!("no match for {field} {label:?}"),
            }
        }
    }
    println!("{match_count} of {label_count} labels that occur in their receipt match");
    assert!(label_count > 1000 && match_count * 100 >= label_count * 97);
}
