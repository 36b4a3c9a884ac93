//! Writing Markdown. Spaces, line breaks and marks wait until visible text follows, so an empty
//! element leaves nothing behind. Nothing is escaped: a model would quote `AT\&T` with its backslash.

/// The maximum size of the Markdown. Repeated cells, addresses and indents can make it outgrow its page.
pub const MAX_BYTES: usize = 16 << 20;

/// What separates two pieces of text. Where several meet, the widest is written.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Gap {
    #[default]
    None,
    /// A space if there are digits on both sides, which would otherwise read as one number.
    BetweenDigits,
    Space,
    Line,
    Paragraph,
}

/// The start of each line of a list item or a quotation.
struct Indent {
    /// The start of the first line, until that is written.
    first: Option<String>,
    rest: String,
}

#[derive(Default)]
pub struct Writer {
    text: String,
    gap: Gap,
    indents: Vec<Indent>,
    /// The opening and closing text of each mark that applies, outermost first.
    marks: Vec<(String, String)>,
    /// The number of `marks` that have been opened on this line.
    opened: usize,
}

impl Writer {
    pub fn gap(&mut self, gap: Gap) {
        if gap > self.gap {
            self.gap = gap;
        }
    }

    /// Ends the line. Twice in a row, it ends the paragraph.
    pub fn line_break(&mut self) {
        self.gap = if self.gap >= Gap::Line { Gap::Paragraph } else { Gap::Line };
    }

    /// Writes text with its white space collapsed.
    pub fn words(&mut self, text: &str) {
        for (index, word) in text.split(char::is_whitespace).enumerate() {
            if index > 0 {
                self.gap(Gap::Space);
            }
            // A soft hyphen shows only at the end of a line.
            word.split('\u{ad}').for_each(|piece| self.verbatim(piece));
        }
    }

    /// Writes text with its spaces and empty lines.
    pub fn lines(&mut self, text: &str) {
        for (index, line) in text.split('\n').enumerate() {
            if index > 0 {
                if self.gap >= Gap::Line && !self.is_full() {
                    self.close_marks();
                    self.text.push('\n');
                }
                self.gap = Gap::Line;
            }
            self.verbatim(line);
        }
    }

    /// Writes a part of one line.
    pub fn verbatim(&mut self, text: &str) {
        if text.is_empty() || self.is_full() {
            return;
        }
        let is_digit = |c: char| c.is_ascii_digit();
        match std::mem::take(&mut self.gap) {
            _ if self.text.is_empty() => self.write_indents(),
            Gap::BetweenDigits
                if self.opened == self.marks.len()
                    && self.text.ends_with(is_digit)
                    && text.starts_with(is_digit) =>
            {
                self.text.push(' ');
            }
            Gap::None | Gap::BetweenDigits => {}
            Gap::Space => self.text.push(' '),
            gap => {
                // Markdown's marks do not reach across lines, so they are closed and opened again.
                self.close_marks();
                self.text += if gap == Gap::Line { "\n" } else { "\n\n" };
                self.write_indents();
            }
        }
        self.text.extend(self.marks[self.opened..].iter().map(|(opening, _)| &**opening));
        self.opened = self.marks.len();
        self.text += text;
    }

    /// Starts a mark, unless the same one applies already. Returns whether it did.
    pub fn start_mark(&mut self, opening: &str, closing: &str) -> bool {
        let repeats = opening == closing && self.marks.iter().any(|(other, _)| other == opening);
        if !repeats {
            self.marks.push((opening.to_owned(), closing.to_owned()));
        }
        !repeats
    }

    pub fn end_mark(&mut self) {
        if let Some((_, closing)) = self.marks.pop().filter(|_| self.opened > self.marks.len()) {
            self.text += &closing;
            self.opened -= 1;
        }
    }

    pub fn start_indent(&mut self, first: String, rest: String) {
        self.indents.push(Indent { first: Some(first), rest });
    }

    pub fn end_indent(&mut self) {
        self.indents.pop();
    }

    /// Returns a writer for a table's cell, in which the marks that apply here apply too.
    pub fn for_cell(&self) -> Writer {
        Writer { marks: self.marks.clone(), ..Writer::default() }
    }

    /// Writes a line whose cells carry their own marks.
    pub fn row(&mut self, row: &str) {
        self.close_marks();
        let marks = std::mem::take(&mut self.marks);
        self.gap(Gap::Line);
        self.verbatim(row);
        self.marks = marks;
    }

    pub fn is_full(&self) -> bool {
        self.text.len() >= MAX_BYTES
    }

    pub fn finish(mut self) -> String {
        self.close_marks();
        self.text
    }

    fn close_marks(&mut self) {
        self.text.extend(self.marks[..self.opened].iter().rev().map(|(_, closing)| &**closing));
        self.opened = 0;
    }

    fn write_indents(&mut self) {
        for indent in &mut self.indents {
            self.text += indent.first.take().as_ref().unwrap_or(&indent.rest);
        }
    }
}
