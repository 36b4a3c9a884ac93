//! Joining glyphs into words and lines. A PDF gives only positions, so the distances between glyphs
//! decide. They are measured in ems, the size of the font. The order is the one in which they are drawn.

use hayro_font::kurbo::{Point, Vec2};
use unicode_bidi::ParagraphBidiInfo;

/// The least gap between words. Kerning stays below it.
const WORD_GAP: f64 = 0.15;
/// The least gap between a table's columns, which becomes a tab.
const COLUMN_GAP: f64 = 1.5;
/// The widest letter spacing. Some programs set a wider one to jump to the next word or column.
const MAX_LETTER_SPACING: f64 = 0.2;
/// The least distance between two lines, and between two paragraphs.
const LINE_DISTANCE: f64 = 0.7;
const PARAGRAPH_DISTANCE: f64 = 1.7;
/// A superscript or a subscript is at least this far from the baseline, and at most this large.
const SCRIPT_DISTANCE: f64 = 0.1;
const SCRIPT_SIZE: f64 = 0.9;
/// A line with more bytes than this is not reordered, because that takes many times its size in memory.
const MAX_REORDERED_BYTES: usize = 10_000;

/// The characters from U+FB00 on, which a search for a word would miss.
const LIGATURES: [&str; 7] = ["ff", "fi", "fl", "ffi", "ffl", "st", "st"];
/// Accents that TeX draws as glyphs of their own, and the combining characters for them.
const ACCENTS: &str = "`´ˆ˜¯˘˙¨˚˝ˇ¸";
const COMBINING: &str =
    "\u{300}\u{301}\u{302}\u{303}\u{304}\u{306}\u{307}\u{308}\u{30a}\u{30b}\u{30c}\u{327}";

pub struct Glyph {
    pub characters: Option<String>,
    pub start: Point,
    pub end: Point,
    /// The direction of writing, of length 1.
    pub direction: Vec2,
    pub size: f64,
    /// The letter spacing that follows it.
    pub spacing: f64,
}

#[derive(Default)]
pub struct Layout {
    pub known_glyphs: usize,
    pub unknown_glyphs: usize,
    text: String,
    /// Where the last visible glyph ended, and its size.
    last: Option<(Point, f64)>,
    /// The start and the size of the last glyph that was no superscript or subscript.
    base: (Point, f64),
    /// The tag that is open: `sup` or `sub`.
    script: Option<&'static str>,
    follows_space: bool,
}

impl Layout {
    pub fn add(&mut self, glyph: &Glyph) {
        let characters = glyph.characters.as_deref().unwrap_or("\u{fffd}");
        if characters.trim().is_empty() {
            self.follows_space |= !characters.is_empty();
            return;
        }
        *if glyph.characters.is_some() { &mut self.known_glyphs } else { &mut self.unknown_glyphs } += 1;

        let (separator, script) = self.place(glyph);
        if script != self.script {
            self.close_script();
        }
        self.text += separator;
        if let Some(tag) = script.filter(|_| self.script.is_none()) {
            self.text += &format!("<{tag}>");
        }
        let accent = self.take_accent_under(glyph);
        for character in characters.chars() {
            match (character as usize).checked_sub(0xfb00).and_then(|index| LIGATURES.get(index)) {
                Some(letters) => self.text += letters,
                None => self.text.push(character),
            }
        }
        self.text.extend(accent);

        let spacing = glyph.spacing.min(MAX_LETTER_SPACING * glyph.size);
        self.last = Some((glyph.end + glyph.direction * spacing, glyph.size));
        (self.script, self.follows_space) = (script, false);
        if script.is_none() {
            self.base = (glyph.start, glyph.size);
        }
    }

    /// Returns what separates `glyph` from the last one, and the tag that it belongs in.
    fn place(&self, glyph: &Glyph) -> (&'static str, Option<&'static str>) {
        let Some((last_end, last_size)) = self.last else { return ("", None) };
        let (base_start, base_size) = self.base;
        let em = glyph.size.max(base_size);
        let height = glyph.direction.cross(glyph.start - base_start) / em;
        let gap = glyph.direction.dot(glyph.start - last_end) / glyph.size.max(last_size);
        if height.abs() > PARAGRAPH_DISTANCE {
            return ("\n\n", None);
        } else if height.abs() > LINE_DISTANCE || (height.abs() > SCRIPT_DISTANCE && gap < -COLUMN_GAP) {
            return ("\n", None);
        }
        let is_shifted = height.abs() > SCRIPT_DISTANCE;
        let is_script = is_shifted && glyph.size < SCRIPT_SIZE * base_size && gap.abs() < COLUMN_GAP;
        // A footnote starts with a small raised number, which must not join its first word.
        let follows_mark = is_shifted && base_size < SCRIPT_SIZE * glyph.size;
        let separator = match () {
            () if gap.abs() > COLUMN_GAP => "\t",
            () if gap > WORD_GAP || self.follows_space || follows_mark => " ",
            () => "",
        };
        (separator, is_script.then_some(if height > 0.0 { "sup" } else { "sub" }))
    }

    /// If `glyph` is drawn under the accent that was written last, removes that and returns it in combining form.
    fn take_accent_under(&mut self, glyph: &Glyph) -> Option<char> {
        let overlap = glyph.direction.dot(self.last?.0 - glyph.start) / glyph.size;
        let last = self.text.chars().next_back().filter(|_| overlap > WORD_GAP)?;
        let (_, combining) = ACCENTS.chars().zip(COMBINING.chars()).find(|(accent, _)| *accent == last)?;
        self.text.pop();
        Some(combining)
    }

    fn close_script(&mut self) {
        if let Some(tag) = self.script.take() {
            self.text += &format!("</{tag}>");
        }
    }

    pub fn len(&self) -> usize {
        self.text.len()
    }

    pub fn finish(mut self) -> String {
        self.close_script();
        self.text.split('\n').map(in_reading_order).collect::<Vec<_>>().join("\n")
    }
}

/// Hebrew and Arabic are drawn from left to right. Reordering such a line for display again undoes that.
fn in_reading_order(line: &str) -> String {
    if line.is_ascii() || line.len() > MAX_REORDERED_BYTES {
        return line.to_owned();
    }
    ParagraphBidiInfo::new(line, None).reorder_line(0..line.len()).into_owned()
}
