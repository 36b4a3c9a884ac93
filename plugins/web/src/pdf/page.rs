//! Following a page's drawing instructions, as far as they place text.

use std::collections::HashMap;

use hayro_font::hayro_syntax::content::TypedIter;
use hayro_font::hayro_syntax::content::ops::TypedInstruction as Instruction;
use hayro_font::hayro_syntax::object::{Array, Dict, Name, Object, Stream};
use hayro_font::hayro_syntax::page::{Page, Resources};
use hayro_font::kurbo::{Affine, Point, Vec2};
use hayro_font::{CharCode, UNITS_PER_EM};

use super::fonts::{self, Fonts};
use super::layout::{Glyph, Layout};
use super::state::State;

/// No page is started after this much text.
pub const MAX_TEXT_BYTES: usize = 8 << 20;
/// The maximum depth of forms, which are drawings that pages and other forms include.
const MAX_FORM_DEPTH: usize = 16;
/// What including a form costs besides its instructions, so that small forms cannot multiply for free.
const FORM_BYTES: usize = 512;
/// The maximum number of saved states.
const MAX_SAVED_STATES: usize = 1024;
/// The flags of an annotation that is not shown on screen.
const HIDDEN_FLAGS: u32 = 0b10_0010;

pub struct Reader<'a, 'r> {
    pub layout: Layout,
    pub has_images: bool,
    fonts: &'r Fonts<'a>,
    /// The number of bytes of instructions that may still be read.
    budget: &'r mut usize,
}

impl<'a, 'r> Reader<'a, 'r> {
    /// Reads a page, and then its annotations, which hold the values of a filled-in form.
    pub fn read(page: &Page<'a>, fonts: &'r Fonts<'a>, budget: &'r mut usize) -> Self {
        let mut reader = Reader { layout: Layout::default(), has_images: false, fonts, budget };
        let state = State { stretch: 1.0, ..State::default() };
        reader.follow(page.page_stream().unwrap_or_default(), page.resources(), state.clone(), 0);
        for annotation in page.raw().get::<Array>("Annots").iter().flat_map(Array::filter_iter::<Dict>) {
            let is_shown = annotation.get::<u32>("F").unwrap_or(0) & HIDDEN_FLAGS == 0;
            let appearance = annotation.get::<Dict>("AP").and_then(|looks| looks.get::<Stream>("N"));
            if let (true, Some(form), Some([x, y, ..])) =
                (is_shown, appearance, annotation.get::<[f64; 4]>("Rect"))
            {
                reader.include(
                    &form,
                    page.resources(),
                    State { to_page: Affine::translate((x, y)), ..state.clone() },
                    0,
                );
            }
        }
        reader
    }

    fn follow(&mut self, instructions: &[u8], resources: &Resources<'a>, mut state: State<'a>, depth: usize) {
        *self.budget = self.budget.saturating_sub(instructions.len());
        let mut instructions = TypedIter::new(instructions);
        let mut saved = Vec::new();
        let mut fonts = HashMap::new();
        while let Some(instruction) = instructions.next().filter(|_| *self.budget > 0) {
            match instruction {
                Instruction::SaveState(_) if saved.len() < MAX_SAVED_STATES => saved.push(state.clone()),
                Instruction::RestoreState(_) => state = saved.pop().unwrap_or(state),
                Instruction::Transform(m) => {
                    state.to_page *= Affine::new([m.0, m.1, m.2, m.3, m.4, m.5].map(|n| n.as_f64()));
                }
                Instruction::BeginText(_) => state.start_line(Affine::IDENTITY),
                Instruction::SetTextMatrix(m) => {
                    state.start_line(Affine::new([m.0, m.1, m.2, m.3, m.4, m.5].map(|n| n.as_f64())));
                }
                Instruction::NextLine(by) => state.move_line(by.0.as_f64(), by.1.as_f64()),
                Instruction::NextLineAndSetLeading(by) => {
                    state.leading = -by.1.as_f64();
                    state.move_line(by.0.as_f64(), by.1.as_f64());
                }
                Instruction::NextLineUsingLeading(_) => state.move_line(0.0, -state.leading),
                Instruction::TextFont(font) => {
                    let load = || self.fonts.load(resources.get_font(font.0));
                    state.font = fonts.entry(font.0.to_vec()).or_insert_with(load).clone();
                    state.size = font.1.as_f64();
                }
                Instruction::CharacterSpacing(value) => state.character_spacing = value.0.as_f64(),
                Instruction::WordSpacing(value) => state.word_spacing = value.0.as_f64(),
                Instruction::HorizontalScaling(percent) => state.stretch = percent.0.as_f64() / 100.0,
                Instruction::TextLeading(value) => state.leading = value.0.as_f64(),
                Instruction::TextRise(value) => state.rise = value.0.as_f64(),
                Instruction::ShowText(text) => self.show(text.0.as_bytes(), &mut state),
                Instruction::NextLineAndShowText(text) => {
                    state.move_line(0.0, -state.leading);
                    self.show(text.0.as_bytes(), &mut state);
                }
                Instruction::ShowTextWithParameters(text) => {
                    (state.word_spacing, state.character_spacing) = (text.0.as_f64(), text.1.as_f64());
                    state.move_line(0.0, -state.leading);
                    self.show(text.2.as_bytes(), &mut state);
                }
                Instruction::ShowTexts(parts) => parts.0.iter::<Object>().for_each(|part| match part {
                    Object::String(text) => self.show(text.as_bytes(), &mut state),
                    Object::Number(kerning) => state.advance(-kerning.as_f64() / 1000.0 * state.size),
                    _ => {}
                }),
                Instruction::XObject(name) => {
                    if let Some(object) = resources.get_x_object(name.0) {
                        self.include(&object, resources, state.clone(), depth);
                    }
                }
                Instruction::InlineImage(_) => self.has_images = true,
                _ => {}
            }
        }
    }

    /// Reads a form, or notes an image.
    fn include(&mut self, object: &Stream<'a>, outer: &Resources<'a>, mut state: State<'a>, depth: usize) {
        *self.budget = self.budget.saturating_sub(FORM_BYTES);
        let properties = object.dict();
        if properties.get::<Name>("Subtype").is_some_and(|kind| kind.as_str() == "Image") {
            self.has_images = true;
        } else if depth < MAX_FORM_DEPTH
            && *self.budget > 0
            && let Ok(instructions) = object.decoded_data()
        {
            let own = properties.get("Resources").map(Resources::new);
            state.to_page *= properties.get("Matrix").map(Affine::new).unwrap_or_default();
            self.follow(&instructions, own.as_ref().unwrap_or(outer), state, depth + 1);
        }
    }

    fn show(&mut self, codes: &[u8], state: &mut State<'a>) {
        let Some(font) = state.font.clone() else {
            self.layout.unknown_glyphs += codes.len();
            return;
        };
        let mut offset = 0;
        while offset < codes.len() && *self.budget > 0 {
            let code = font.read_code(codes, offset);
            offset += usize::from(code.len.max(1));
            let advance = font.code_advance(code) / f64::from(UNITS_PER_EM) * state.size;
            let to_page = state.to_page * state.position;
            let origin = Point::new(0.0, state.rise);
            let start = to_page * origin;
            let on_page = |offset: Vec2| to_page * (origin + offset) - start;
            let is_space = code == CharCode { value: 32, len: 1 };
            let forward = state.forward() * if font.is_horizontal() { state.size } else { -state.size };
            let width = advance.x + advance.y;
            // TeX's bitmap fonts have units of their own, in which only a glyph's width tells its size.
            let size = if width.abs() > 4.0 * state.size.abs() { 2.0 * width } else { state.size };
            self.layout.add(&Glyph {
                characters: fonts::characters(&font, code),
                start,
                end: start + on_page(state.forward() * width),
                direction: on_page(forward).normalize(),
                size: on_page(Vec2::new(0.0, size)).length(),
                spacing: on_page(state.forward() * state.character_spacing).length()
                    * state.character_spacing.signum(),
            });
            if self.layout.len() >= MAX_TEXT_BYTES {
                *self.budget = 0;
            }
            state.advance(width + state.character_spacing + if is_space { state.word_spacing } else { 0.0 });
        }
    }
}
