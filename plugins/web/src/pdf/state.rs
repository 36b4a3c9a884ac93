//! The part of a PDF's graphics state that decides where text goes.

use hayro_font::Font;
use hayro_font::kurbo::{Affine, Vec2};

#[derive(Clone, Default)]
pub struct State<'a> {
    pub to_page: Affine,
    /// Where the next glyph goes, and where its line started.
    pub position: Affine,
    pub line: Affine,
    pub font: Option<Font<'a>>,
    pub size: f64,
    pub character_spacing: f64,
    pub word_spacing: f64,
    pub stretch: f64,
    pub leading: f64,
    pub rise: f64,
}

impl State<'_> {
    pub fn start_line(&mut self, line: Affine) {
        (self.line, self.position) = (line, line);
    }

    pub fn move_line(&mut self, x: f64, y: f64) {
        self.start_line(self.line * Affine::translate((x, y)));
    }

    /// The direction of writing, scaled as distances along it are.
    pub fn forward(&self) -> Vec2 {
        if self.font.as_ref().is_none_or(Font::is_horizontal) { (self.stretch, 0.0) } else { (0.0, 1.0) }
            .into()
    }

    pub fn advance(&mut self, distance: f64) {
        self.position *= Affine::translate(self.forward() * distance);
    }
}
