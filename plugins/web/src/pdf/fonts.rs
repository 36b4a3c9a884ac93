//! Loading a PDF's fonts, which give each glyph's character and width.

use std::sync::Arc;

use hayro_cmap::BfString;
use hayro_font::hayro_syntax::object::Dict;
use hayro_font::{
    CMapResolverFn, CharCode, Font, FontCache, FontGlyph, FontQuery, FontResolverFn, StandardFont,
};

pub struct Fonts<'a> {
    cache: FontCache<'a>,
    substitutes: FontResolverFn,
    encodings: CMapResolverFn,
}

impl<'a> Fonts<'a> {
    pub fn new() -> Fonts<'a> {
        let substitutes: FontResolverFn = Arc::new(|query| match query {
            FontQuery::Standard(font) => Some(font.get_font_data()),
            FontQuery::Fallback(font) => Some(font.pick_standard_font().get_font_data()),
        });
        Fonts { cache: FontCache::new(), substitutes, encodings: Arc::new(hayro_cmap::load_embedded) }
    }

    /// Loads the font that `description` gives. A font that the PDF fails to define is Helvetica, as in viewers.
    pub fn load(&self, description: Option<Dict<'a>>) -> Option<Font<'a>> {
        match description {
            Some(description) => self.cache.font(&description, &self.substitutes, &self.encodings),
            None => self.cache.standard_font(StandardFont::Helvetica, &self.substitutes),
        }
    }
}

/// Returns the characters that `code` shows, if the font says.
pub fn characters(font: &Font, code: CharCode) -> Option<String> {
    let characters = match font.glyph(font.map_code(code), code) {
        FontGlyph::Outline(glyph) => glyph.as_unicode(),
        FontGlyph::Type3(glyph) => glyph.as_unicode(),
    };
    let characters = match characters? {
        BfString::Char(character) => character.to_string(),
        BfString::String(characters) => characters,
    };
    Some(characters).filter(|text| !text.contains(|c: char| c.is_control() && !c.is_whitespace()))
}
