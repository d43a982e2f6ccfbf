//! Character classes that normalization and boundary detection share.

use unicode_general_category::{GeneralCategory, get_general_category};
use unicode_normalization::char::is_combining_mark;

/// Returns whether `character` is a digit of any script, a superscript or a vulgar fraction.
/// Circled numbers are list markers, and are excluded.
pub(super) fn is_digit(character: char) -> bool {
    character.is_numeric() && !matches!(character, '①'..='⓿' | '❶'..='➓')
}

/// Returns whether `character` is a letter of a script that separates words with spaces.
pub(super) fn is_letter(character: char) -> bool {
    character.is_alphabetic() && !character.is_numeric() && !is_unspaced_script(character)
}

/// Returns whether `character` is a digit, or part of a word that spaces delimit.
pub(super) fn is_word_character(character: char) -> bool {
    if character.is_ascii() {
        return character.is_ascii_alphanumeric();
    }
    character.is_numeric()
        || (character.is_alphabetic() || is_combining_mark(character))
            && !is_unspaced_script(character)
}

/// Returns whether `character` is a combining mark, or the vowel or final consonant of a
/// decomposed Hangul syllable.
pub(super) fn extends_previous(character: char) -> bool {
    !character.is_ascii()
        && (is_combining_mark(character) || matches!(character, '\u{1160}'..='\u{11ff}'))
}

/// Returns whether `character` is a format or control character other than whitespace, such as a
/// soft hyphen, a zero-width space or a bidirectional mark.
pub(super) fn is_invisible(character: char) -> bool {
    if character.is_control() {
        return !character.is_whitespace();
    }
    !character.is_ascii() && get_general_category(character) == GeneralCategory::Format
}

/// Returns whether `character` is in a block of a script that has no spaces between words.
fn is_unspaced_script(character: char) -> bool {
    matches!(character,
        '\u{e00}'..='\u{eff}' // Thai, Lao
        | '\u{1000}'..='\u{109f}' // Myanmar
        | '\u{1780}'..='\u{17ff}' // Khmer
        | '\u{1950}'..='\u{1aaf}' // Tai Le, New Tai Lue, Buginese, Tai Tham
        | '\u{1b00}'..='\u{1b7f}' // Balinese
        | '\u{2e80}'..='\u{312f}' // CJK radicals and symbols, kana, Bopomofo
        | '\u{3190}'..='\u{a4cf}' // Han, Yi
        | '\u{a980}'..='\u{a9ff}' // Javanese, Myanmar Extended-B
        | '\u{aa60}'..='\u{aadf}' // Myanmar Extended-A, Tai Viet
        | '\u{f900}'..='\u{faff}' // Han compatibility ideographs
        | '\u{ff66}'..='\u{ff9f}' // Half-width katakana
        | '\u{1aff0}'..='\u{1b16f}' // Kana supplements
        | '\u{20000}'..='\u{3ffff}' // Han extensions
    )
}
