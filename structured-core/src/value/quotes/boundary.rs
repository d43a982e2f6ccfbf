//! Decides whether a range of a source splits a word or a number.
//!
//! Each end of the range must be a grapheme cluster boundary (Unicode Standard Annex #29). A
//! fixed-size window of the surrounding characters is then compared with patterns for words and
//! numbers, so a check takes constant time. The window omits combining marks and invisible
//! characters, which therefore cannot hide a split.

use std::ops::Range;

use unicode_general_category::{GeneralCategory, get_general_category};
use unicode_segmentation::GraphemeCursor;

use super::characters::{extends_previous, is_digit, is_invisible, is_letter, is_word_character};

/// What a range would split.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Split {
    Word,
    Number,
}

/// How a valid range borders on the adjacent text. The greater variant is the better match.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub(super) enum Alignment {
    /// The range starts or ends between a letter and a digit, as for `9.00` in `RM9.00`.
    #[default]
    Attached,
    Delimited,
}

/// The number of window characters on each side of an offset.
const RADIUS: usize = 12;
/// The maximum number of source characters that are examined on each side of an offset.
const MAX_SCAN_LEN: usize = 96;
/// Fills the window beyond the ends of the text.
const PADDING: char = '\0';
/// Represents every no-break or thin space in the window.
const GROUP_SPACE: char = '\u{a0}';

/// Characters that make one number of the digits on both sides.
const DIGIT_SEPARATORS: &[char] =
    &['.', ',', '\'', '/', ':', '_', '·', '・', '^', '⁻', 'e', 'E', GROUP_SPACE];
/// Prefixes that form one word with the text after their hyphen.
const HYPHENATED_PREFIXES: &[&str] =
    &["non", "anti", "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"];
/// Currency abbreviations that can separate a sign from its digits, and are not all uppercase letters.
const CURRENCY_ABBREVIATIONS: &[&str] =
    &["Rs.", "Rs", "Rp", "kr.", "kr", "Fr.", "Ft", "zł", "Kč", "R"];
/// Currency codes after which a hyphen is a sign. After other codes, as in `INV-500`, it is punctuation.
const CURRENCY_CODES: &[&str] =
    &["usd", "eur", "gbp", "jpy", "cny", "chf", "inr", "cad", "aud", "rm"];
/// French, Italian and Catalan words that are elided before an apostrophe, as in `l'Italie`.
const ELIDED_WORDS: &[&str] = &["l", "d", "qu", "un", "all", "dall", "dell", "nell", "sull"];

/// Returns the alignment of `range` in `text`, or what it would split.
pub(super) fn check_range(text: &str, range: Range<usize>) -> Result<Alignment, Split> {
    let start = check_offset(text, range.start)?;
    let end = check_offset(text, range.end)?;
    // The hyphen of `3-5` is not a sign, but it would be one in the quote `-5`.
    let (before, after) = start.split();
    if find_prefix_len(after).is_some() && !is_number_prefix(before, after) {
        return Err(Split::Number);
    }
    if start.is_between_word_characters() || end.is_between_word_characters() {
        Ok(Alignment::Attached)
    } else {
        Ok(Alignment::Delimited)
    }
}

fn check_offset(text: &str, offset: usize) -> Result<Window, Split> {
    let is_ascii_letter = |character: char| character.is_ascii_alphabetic();
    let is_inside_ascii_word =
        text[..offset].ends_with(is_ascii_letter) && text[offset..].starts_with(is_ascii_letter);
    if is_inside_ascii_word || !is_grapheme_boundary(text, offset) {
        return Err(Split::Word);
    }
    let window = Window::new(text, offset).ok_or(Split::Word)?;
    let (before, after) = window.split();
    if window.is_inside(match_number) {
        Err(Split::Number)
    } else if window.is_inside(match_word) && !is_clitic_boundary(before, after) {
        Err(Split::Word)
    } else {
        Ok(window)
    }
}

/// Returns false as well if the answer depends on more than `MAX_SCAN_LEN` preceding characters.
fn is_grapheme_boundary(text: &str, offset: usize) -> bool {
    let is_ascii = |character: char| character.is_ascii();
    if text[..offset].ends_with(is_ascii) && text[offset..].starts_with(is_ascii) {
        return true;
    }
    // A zero-width non-joiner extends the cluster, but often trails a complete Persian word.
    let offset =
        text.len() - text[offset..].strip_prefix('\u{200c}').unwrap_or(&text[offset..]).len();
    let start = text[..offset].char_indices().nth_back(MAX_SCAN_LEN).map_or(0, |(index, _)| index);
    GraphemeCursor::new(offset, text.len(), true).is_boundary(&text[start..], start) == Ok(true)
}

/// The base characters on both sides of an offset, with punctuation in canonical form.
///
/// A run of whitespace is one character: `\n` if it contains a line break, and otherwise `\t` if it
/// is longer than one character.
struct Window([char; 2 * RADIUS]);

impl Window {
    /// Returns `None` if marks and invisible characters hide the context of `offset`.
    fn new(text: &str, offset: usize) -> Option<Self> {
        let mut characters = [PADDING; 2 * RADIUS];
        let (before, after) = characters.split_at_mut(RADIUS);
        fill_side(before, text, text[..offset].char_indices().rev())?;
        before.reverse();
        let following = text[offset..].char_indices().map(|(index, next)| (offset + index, next));
        fill_side(after, text, following)?;
        Some(Self(characters))
    }

    fn split(&self) -> (&[char], &[char]) {
        self.0.split_at(RADIUS)
    }

    /// Returns whether a match of `pattern` starts before the offset and ends after it.
    fn is_inside(&self, pattern: impl Fn(&[char], &[char]) -> Option<usize>) -> bool {
        (0..RADIUS).any(|start| {
            let (before, rest) = self.0.split_at(start);
            pattern(before, rest).is_some_and(|length| start + length > RADIUS)
        })
    }

    fn is_between_word_characters(&self) -> bool {
        is_word_character(self.0[RADIUS - 1]) && is_word_character(self.0[RADIUS])
    }
}

/// Fills one `side` of a window from `characters`, which lead away from the offset.
fn fill_side(
    side: &mut [char],
    text: &str,
    characters: impl Iterator<Item = (usize, char)>,
) -> Option<()> {
    let mut length = 0;
    for (scanned_count, (offset, character)) in characters.enumerate() {
        let ends_with_whitespace = length > 0 && side[length - 1].is_whitespace();
        if scanned_count == MAX_SCAN_LEN {
            return side[..length].iter().any(|kept| kept.is_whitespace()).then_some(());
        }
        let Some(character) =
            canonicalize_character(character, &text[offset + character.len_utf8()..])
        else {
            continue;
        };
        if ends_with_whitespace && character.is_whitespace() {
            let has_line_break = side[length - 1] == '\n' || character == '\n';
            side[length - 1] = if has_line_break { '\n' } else { '\t' };
        } else if length == side.len() {
            break;
        } else {
            side[length] = character;
            length += 1;
        }
    }
    Some(())
}

/// Returns the character that represents `character` in a window, if any.
fn canonicalize_character(character: char, following: &str) -> Option<char> {
    Some(match character {
        ' '..='_' | 'a'..='~' => character,
        '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}' => '\n',
        '\u{a0}' | '\u{2006}'..='\u{200a}' | '\u{202f}' => GROUP_SPACE,
        // A soft hyphen is visible at the end of a line.
        '\u{ad}' if following.starts_with(char::is_whitespace) => '-',
        '‐' | '‑' | '﹣' | '－' => '-',
        '‒'..='―' => '–',
        '±' | '∓' | '₋' | '负' | '負' => '−',
        '`' | '´' | '‘' | '’' | 'ʼ' | '′' | '＇' => '\'',
        '．' | '﹒' | '٫' => '.',
        '，' | '﹐' | '،' | '٬' => ',',
        '／' | '⁄' | '∕' => '/',
        '：' | '∶' => ':',
        _ if extends_previous(character) || is_invisible(character) => return None,
        _ => character,
    })
}

/// Returns the length of the inseparable word characters at the start of `rest`.
fn match_word(before: &[char], rest: &[char]) -> Option<usize> {
    let ends_prefix = |last: char| {
        let word = || before.iter().copied().chain([last]);
        HYPHENATED_PREFIXES.iter().any(|prefix| ends_with_word(word(), prefix))
    };
    match *rest {
        // These Thai and Lao vowels precede their consonant.
        ['เ'..='ไ' | 'ເ'..='ໄ', next, ..] if next.is_alphabetic() => Some(2),
        [first, ..] if !is_letter(first) => None,
        [_, next, ..] if is_letter(next) => Some(2),
        [_, middle, next, ..] if is_letter(next) && is_word_connector(middle) => Some(3),
        // Hyphenation at the end of a line, unless the next line starts a capitalized word.
        [first, '-', '\n', next, ..] if is_letter(next) => {
            (!first.is_lowercase() || !next.is_uppercase() || ends_prefix(first)).then_some(4)
        }
        [first, '-' | '–', next, ..] if is_letter(next) => ends_prefix(first).then_some(3),
        _ => None,
    }
}

/// Returns whether `character` makes one word of the letters on both sides. Text extracted from a
/// PDF has private-use and replacement characters for ligatures.
fn is_word_connector(character: char) -> bool {
    matches!(character, '\'' | '·' | '׳' | '״' | '\u{e000}'..='\u{f8ff}' | '\u{fffd}')
}

/// Returns whether the offset precedes a possessive `'s` or follows an elided word.
fn is_clitic_boundary(before: &[char], after: &[char]) -> bool {
    match (before, after) {
        (_, ['\'', 's' | 'S', next, ..]) => !is_letter(*next),
        ([word @ .., '\''], _) => {
            ELIDED_WORDS.iter().any(|elided| ends_with_word(word.iter().copied(), elided))
        }
        _ => false,
    }
}

/// Returns whether the last word of `characters` is the lowercase ASCII `word`, ignoring case.
fn ends_with_word(characters: impl DoubleEndedIterator<Item = char>, word: &str) -> bool {
    let last_word = characters.rev().take_while(|character| is_letter(*character));
    last_word.map(|character| character.to_ascii_lowercase()).eq(word.chars().rev())
}

/// Returns the length of the inseparable number characters at the start of `rest`.
fn match_number(before: &[char], rest: &[char]) -> Option<usize> {
    match *rest {
        [first, ref tail @ ..] if is_digit(first) => {
            match_after_digit(before, tail).or_else(|| match_cjk_number(before, rest))
        }
        [first, ..] if first.is_ascii_alphabetic() => None,
        // A decimal comma without an integer part.
        [',', next, ..] if is_digit(next) && matches!(before, [.., ' ' | '\t']) => Some(2),
        _ => match find_prefix_len(rest) {
            Some(length) => is_number_prefix(before, rest).then_some(length + 1),
            None => match_cjk_number(before, rest),
        },
    }
}

/// Matches the continuation of a number in `tail`. The length includes the digit between `before`
/// and `tail`.
fn match_after_digit(before: &[char], tail: &[char]) -> Option<usize> {
    let preceding_digit_count = before.iter().rev().take_while(|it| is_digit(**it)).count();
    // Whether these digits are the end of a longer number, as in `9.50`.
    let before_digits = &before[..before.len() - preceding_digit_count];
    let follows_separator = matches!(
        *before_digits,
        [.., digit, separator] if is_digit(digit) && DIGIT_SEPARATORS.contains(&separator)
    );
    match *tail {
        [next, ..] if is_digit(next) => Some(2),
        [separator, next, ..] if is_digit(next) && DIGIT_SEPARATORS.contains(&separator) => Some(3),
        ['e' | 'E' | '^', '+' | '-' | '−', next, ..] if is_digit(next) => Some(4),
        [' ', '/', ' ', next, ..] if is_digit(next) => {
            (preceding_digit_count == 0 && !follows_separator).then_some(5)
        }
        [' ' | '-', ref next @ ..] if !follows_separator && starts_with_fraction(next) => Some(3),
        // Two groups of digits are a range, and three are a date, as in `2027-01-07`.
        ['-', ref next @ ..] if count_digits(next) > 0 => {
            let follows_group = matches!(*before_digits, [.., digit, '-'] if is_digit(digit));
            let precedes_group =
                matches!(next[count_digits(next)..], ['-', digit, ..] if is_digit(digit));
            (follows_group || precedes_group).then_some(3)
        }
        ['×' | 'x' | '*', ref next @ ..] if starts_with_power_of_ten(next) => Some(3),
        [' ', '×' | 'x' | '*', ' ', ref next @ ..] if starts_with_power_of_ten(next) => Some(5),
        // A space separates groups of three digits, as in `1 250` and `3.141 592`.
        [' ', ref next @ ..] if count_digits(next) == 3 => (preceding_digit_count == 2
            || preceding_digit_count < 2 && !follows_separator)
            .then_some(3),
        _ => None,
    }
}

/// Returns whether `rest` starts with the fraction of a mixed number, and not with a date.
fn starts_with_fraction(rest: &[char]) -> bool {
    match *rest {
        ['¼'..='¾' | '⅐'..='⅞', ..] => true,
        [numerator, '/', ref tail @ ..] if is_digit(numerator) => {
            let digit_count = count_digits(tail);
            matches!(digit_count, 1 | 2) && tail.get(digit_count) != Some(&'/')
        }
        ['1'..='6', '0'..='9', '/', ref tail @ ..] => {
            matches!(tail, ['1', '6', ..] | ['3', '2', ..] | ['6', '4', ..])
                && count_digits(tail) == 2
                && tail.get(2) != Some(&'/')
        }
        _ => false,
    }
}

fn starts_with_power_of_ten(rest: &[char]) -> bool {
    matches!(rest, ['1', '0', '^' | '¹' | '²' | '³' | '⁰'..='⁹' | '⁻', ..])
}

fn count_digits(characters: &[char]) -> usize {
    characters.iter().take_while(|character| is_digit(**character)).count()
}

/// Matches Chinese, Japanese and Korean numerals, as in `三十五`, `1万5000` and `三分之一`.
fn match_cjk_number(before: &[char], rest: &[char]) -> Option<usize> {
    let is_multiplier = |character| "十百千万萬億亿兆拾佰仟십백천만억조".contains(character);
    let is_han_numeral = |character| {
        "〇零一二三四五六七八九十百千万萬億亿兆两兩廿卅壹贰貳叁參肆伍陆陸柒捌玖拾佰仟"
            .contains(character)
    };
    let is_numeral = |character| is_digit(character) || is_han_numeral(character);
    match *rest {
        [first, ' ', next, ..] if is_digit(first) && is_multiplier(next) => Some(3),
        [first, next, ..] if first.is_ascii() && next.is_ascii() => None,
        [first, next, ..] if is_han_numeral(first) && is_han_numeral(next) => Some(2),
        [first, next, ..] if is_digit(first) && is_multiplier(next) => Some(2),
        ['−', next, ..] if is_han_numeral(next) => Some(2),
        [first, next, ..] if is_multiplier(first) && is_digit(next) => {
            before.last().is_some_and(|last| is_numeral(*last) || is_multiplier(*last)).then_some(2)
        }
        [first, '点' | '點', next, ..] if is_numeral(first) && is_numeral(next) => Some(3),
        [first, '分', '之' | 'の', next, ..] if is_numeral(first) && is_numeral(next) => Some(4),
        _ => None,
    }
}

fn is_sign(character: char) -> bool {
    matches!(character, '-' | '–' | '−' | '⁻')
}

/// Returns the length of a sign or a leading decimal point at the start of `rest`, up to the first
/// digit. A currency may follow the sign, as in `-$.50` and `-RM 9`.
fn find_prefix_len(rest: &[char]) -> Option<usize> {
    let mut length = 0;
    if is_sign(*rest.first()?) {
        let code_len = rest[1..].iter().take(3).take_while(|it| it.is_ascii_uppercase()).count();
        let abbreviation_len = CURRENCY_ABBREVIATIONS.iter().find_map(|abbreviation| {
            let length = abbreviation.chars().count();
            rest[1..].iter().copied().take(length).eq(abbreviation.chars()).then_some(length)
        });
        length = 1 + code_len.max(abbreviation_len.unwrap_or(0));
        let has_symbol =
            get_general_category(*rest.get(length)?) == GeneralCategory::CurrencySymbol;
        length += usize::from(has_symbol);
        let has_currency = has_symbol || code_len > 1 || abbreviation_len.is_some();
        if has_currency && matches!(*rest.get(length)?, ' ' | GROUP_SPACE) {
            length += 1;
        }
    }
    length += usize::from(*rest.get(length)? == '.');
    (length > 0 && is_digit(*rest.get(length)?)).then_some(length)
}

/// Returns whether the sign or decimal point that starts `rest` belongs to the number. It is
/// punctuation in `3-5`, `COVID-19`, `No.5` and `...5`.
fn is_number_prefix(before: &[char], rest: &[char]) -> bool {
    match (before, rest) {
        (&[.., last], ['.', ..]) => !is_word_character(last) && last != '.',
        (&[.., last], ['−' | '⁻', ..]) => !is_digit(last),
        // The upper bound of a range, as in `-10--5`.
        (&[.., digit, '-' | '–'], ['-', ..]) if is_digit(digit) => true,
        // A range whose bounds have the same unit, as in `1月-3月` and `5€-10€`.
        (&[.., digit, unit], [_, tail @ ..])
            if is_digit(digit)
                && !unit.is_ascii()
                && !is_digit(unit)
                && tail.get(count_digits(tail)) == Some(&unit) =>
        {
            false
        }
        // A hyphen follows neither an abbreviation nor a Korean particle as punctuation.
        (&[.., letter, '.'], _) if is_letter(letter) => true,
        (&[.., '가'..='힣'], _) => true,
        (&[.., last], _) if is_word_character(last) => is_negative_amount(before, rest),
        (&[.., last], _) => !is_sign(last) && !matches!(last, '.' | '%' | '°'),
        ([], _) => true,
    }
}

/// Returns whether a currency code precedes the sign and an amount follows it, as in `RM-0.02`.
fn is_negative_amount(before: &[char], rest: &[char]) -> bool {
    let code = || before.iter().rev().take_while(|character| is_word_character(**character));
    let digit_count = count_digits(&rest[1..]);
    let has_decimals =
        matches!(&rest[1 + digit_count..], ['.' | ',', tail @ ..] if count_digits(tail) >= 2);
    let is_known_code =
        || CURRENCY_CODES.iter().any(|code| ends_with_word(before.iter().copied(), code));
    matches!(code().count(), 2 | 3)
        && code().all(char::is_ascii_uppercase)
        && digit_count > 0
        && (has_decimals || is_known_code())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks the range that `[` and `]` delimit in `marked`.
    fn check_marked_range(marked: &str) -> Result<Alignment, Split> {
        let range = marked.find('[').unwrap()..marked.find(']').unwrap() - 1;
        check_range(&marked.replace(['[', ']'], ""), range)
    }

    #[test]
    fn check_range_reports_alignment_or_split_kind() {
        assert_eq!(check_marked_range("[a]"), Ok(Alignment::Delimited));
        assert_eq!(check_marked_range("RM[9.00]"), Ok(Alignment::Attached));
        assert_eq!(check_marked_range("un[safe]"), Err(Split::Word));
        assert_eq!(check_marked_range("1/[2]"), Err(Split::Number));
        assert_eq!(check_marked_range("3[-5]"), Err(Split::Number));
    }

    #[test]
    fn context_beyond_the_scan_limit_fails_closed() {
        let invisible = "\u{200b}".repeat(MAX_SCAN_LEN * 2);
        assert!(check_marked_range(&format!("un{invisible}[safe]")).is_err());
        assert!(check_marked_range(&format!("1{invisible},[250]")).is_err());
        let indent = " ".repeat(MAX_SCAN_LEN * 2);
        assert_eq!(
            check_marked_range(&format!("1{indent}[250]{indent}")),
            Ok(Alignment::Delimited)
        );
    }
}
