//! Writing a table so that every value stays in its row and its column.

use std::collections::BTreeSet;
use std::ops::Range;

use dom_query::NodeRef;

use super::meaning::{self, integer};
use super::writer::{Gap, MAX_BYTES, Writer};

/// The maximum number of columns. A wider table is written with one cell on each line.
const MAX_COLUMNS: usize = 1_000;
/// A cell that spans several places is repeated in each, unless it has more bytes than this.
const MAX_REPEATED_BYTES: usize = 100;

/// Writes what is inside a cell or a caption.
type Content<'a, 'f> = &'f dyn Fn(&mut Writer, &NodeRef<'a>);

struct Cell<'a> {
    element: NodeRef<'a>,
    columns: Range<usize>,
    /// The index of the first row below the cell.
    end_row: usize,
}

pub struct Table<'a> {
    captions: Vec<NodeRef<'a>>,
    rows: Vec<(NodeRef<'a>, Vec<Cell<'a>>)>,
    /// The columns in which some cell starts. Pages write `colspan=100` to mean all of them.
    columns: BTreeSet<usize>,
}

impl<'a> Table<'a> {
    /// Places the cells of `element`. Returns `None` if it only arranges a page, or is too wide.
    pub fn of(element: &NodeRef<'a>) -> Option<Table<'a>> {
        let captions = children(element, &["caption"]);
        let mut table = Table { captions, rows: Vec::new(), columns: BTreeSet::new() };
        for group in ["thead", "tbody", "tfoot"].iter().flat_map(|tag| children(element, &[tag])) {
            table.place(children(&group, &["tr"]))?;
        }
        let has_headers =
            table.rows.iter().flat_map(|(_, cells)| cells).any(|cell| cell.element.has_name("th"));
        let holds_page_parts = || {
            element.descendants_it().any(|node| ["table", "pre", "h1"].iter().any(|tag| node.has_name(tag)))
        };
        let is_layout = element.attr("role").is_some_and(|role| matches!(&*role, "presentation" | "none"))
            || (!has_headers && (table.columns.len() < 2 || holds_page_parts()));
        (!is_layout).then_some(table)
    }

    /// Adds a group of rows. No cell spans beyond its group.
    fn place(&mut self, rows: Vec<NodeRef<'a>>) -> Option<()> {
        let group_end = self.rows.len() + rows.len();
        let mut taken_until: Vec<usize> = Vec::new();
        for row in rows {
            let index = self.rows.len();
            let mut cells = Vec::new();
            let mut column = 0;
            for element in children(&row, &["td", "th"]) {
                while taken_until.get(column).is_some_and(|&end_row| end_row > index) {
                    column += 1;
                }
                if column >= MAX_COLUMNS {
                    return None;
                }
                let width = integer(&element, "colspan").unwrap_or(1).clamp(1, MAX_COLUMNS as i64) as usize;
                let end_row = match integer(&element, "rowspan").unwrap_or(1) {
                    0 => group_end,
                    height => index + height.clamp(1, (group_end - index) as i64) as usize,
                };
                let columns = column..column + width;
                taken_until.resize(taken_until.len().max(columns.end), 0);
                taken_until[columns.clone()].fill(end_row);
                self.columns.insert(column);
                column = columns.end;
                cells.push(Cell { element, columns, end_row });
            }
            self.rows.push((row, cells));
        }
        Some(())
    }

    pub fn write(&self, writer: &mut Writer, content: Content<'a, '_>) {
        self.captions.iter().for_each(|caption| content(writer, caption));
        let width = self.columns.len();
        // For each column, the text that a cell from above or from the left puts there, and its last row.
        let mut spanning = vec![(String::new(), 0); self.columns.last().map_or(0, |last| last + 1)];
        let mut is_first = true;
        for (index, (row, cells)) in self.rows.iter().enumerate() {
            let mut own = Vec::new();
            let mut bytes = 0;
            for cell in cells {
                let text = cell_text(writer, row, &cell.element, content);
                let repeated = if text.len() > MAX_REPEATED_BYTES { "(same cell)" } else { &text };
                for &column in self.columns.range(cell.columns.clone()) {
                    spanning[column] = (repeated.to_owned(), cell.end_row);
                }
                bytes += text.len();
                own.push((cell.columns.start, text));
                if bytes >= MAX_BYTES {
                    break;
                }
            }
            let mut own = own.iter().peekable();
            let texts = self.columns.iter().map(|&column| match own.next_if(|(start, _)| *start == column) {
                Some((_, text)) => text,
                None if spanning[column].1 > index => &*spanning[column].0,
                None => "",
            });
            let texts: Vec<&str> = texts.collect();
            if writer.is_full() {
                return;
            } else if texts.iter().all(|text| text.is_empty()) {
                continue;
            }
            let is_header = is_first && is_header(row, cells);
            if std::mem::take(&mut is_first) {
                writer.gap(Gap::Paragraph);
                writer.row(&line(&if is_header { texts.clone() } else { vec![""; width] }));
                writer.row(&line(&vec!["---"; width]));
            }
            if !is_header {
                writer.row(&line(&texts));
            }
        }
    }
}

fn is_header(row: &NodeRef, cells: &[Cell]) -> bool {
    row.parent().is_some_and(|group| group.has_name("thead"))
        || cells.iter().all(|cell| cell.element.has_name("th") || cell.element.text().trim().is_empty())
}

fn cell_text<'a>(
    table_writer: &Writer,
    row: &NodeRef,
    cell: &NodeRef<'a>,
    content: Content<'a, '_>,
) -> String {
    let mut writer = table_writer.for_cell();
    for (opening, closing) in row.parent().iter().chain([row]).flat_map(|outer| meaning::marks(outer, "")) {
        writer.start_mark(opening, closing);
    }
    content(&mut writer, cell);
    writer.finish().replace('|', "\\|").replace("\n\n", "\n").replace('\n', "<br>")
}

fn line(cells: &[&str]) -> String {
    format!("| {} |", cells.join(" | "))
}

fn children<'a>(parent: &NodeRef<'a>, tags: &[&str]) -> Vec<NodeRef<'a>> {
    parent.children_it(false).filter(|child| tags.iter().any(|tag| child.has_name(tag))).collect()
}
