use super::*;

/// Returns a PDF with a page for each set of instructions. They can use the font `/F`, the image `/Scan`
/// and the form `/Form`, whose instructions are `form`. It has no index of objects, which readers rebuild.
fn pdf(pages: &[&str], form: &str) -> Vec<u8> {
    let stream =
        |keys: &str, data: &str| format!("<<{keys}/Length {}>>stream\n{data}\nendstream", data.len());
    let kids: String = (0..pages.len()).map(|index| format!("{} 0 R ", 5 + 2 * index)).collect();
    let font = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding<</BaseEncoding/WinAnsiEncoding\
        /Differences[1/fi/dieresis/afii57664/afii57665/nameless]>>>>";
    let mut objects = vec![
        "<</Type/Catalog/Pages 2 0 R>>".to_owned(),
        format!(
            "<</Type/Pages/Kids[{kids}]/Resources<</Font<</F {font}>>/XObject<</Scan 3 0 R/Form 4 0 R>>>>>>"
        ),
        stream("/Subtype/Image/Width 1/Height 1", "x"),
        stream("/Subtype/Form", form),
    ];
    for page in pages {
        objects.push(format!("<</Type/Page/Parent 2 0 R/Contents {} 0 R>>", objects.len() + 2));
        objects.push(stream("", page));
    }
    let objects: String =
        (1..).zip(objects).map(|(id, object)| format!("{id} 0 obj\n{object}\nendobj\n")).collect();
    format!("%PDF-1.4\n{objects}trailer\n<</Root 1 0 R>>\n%%EOF").into()
}

fn failure(body: Vec<u8>) -> String {
    to_text(body).unwrap_err().message().to_owned()
}

#[test]
fn positions_become_spaces_lines_and_scripts() {
    for (instructions, expected) in [
        ("[(T) 80 (ea) -280 (time)] TJ", "Tea time"),
        ("(12) Tj 100 0 Td (34) Tj", "12\t34"),
        ("12 TL (a) Tj (b) ' 0 -30 Td (c) Tj", "a\nb\n\nc"),
        ("1.8 Tc (WIDE) Tj 30 Tc (12) Tj", "WIDE1\t2"),
        ("0 1 -1 0 0 0 Tm (up) Tj 0 -12 Td (next) Tj", "up\nnext"),
        (
            "(10) Tj /F 7 Tf 4 Ts (3) Tj /F 10 Tf 0 Ts ( H) Tj /F 7 Tf -2 Ts (2) Tj",
            "10<sup>3</sup> H<sub>2</sub>",
        ),
        (r"(\001ne \200 f) Tj [(\002) 440 (ur)] TJ", "fine € fu\u{308}r"),
        (r"(\004\003) Tj", "אב"),
        ("(a) Tj ET q 1 0 0 1 0 -12 cm /Form Do Q", "a\nform"),
    ] {
        let text = to_text(pdf(&[&format!("BT /F 10 Tf {instructions} ET")], "BT (form) Tj ET")).unwrap();
        assert_eq!(text.content, format!("[Page 1 of 1]\n{expected}"));
        assert_eq!(text.notes, [""; 0]);
    }
}

#[test]
fn what_cannot_be_read_is_marked_in_its_place() {
    let text = to_text(pdf(&[r"BT /F 9 Tf (a\005) Tj ET", "/Scan Do", ""], "")).unwrap();
    assert_eq!(
        text.content,
        "[Page 1 of 3]\na\u{fffd}\n\n[Page 2 of 3]\n[This page has only images, and may be a scan.]\n\n\
         [Page 3 of 3]\n[This page has no text.]"
    );
    assert!(text.notes[0].contains("do not identify 1 characters"));
}

#[test]
fn a_pdf_without_text_says_why() {
    assert!(failure(pdf(&["/Scan Do"], "")).contains("scanned"));
    assert!(failure(pdf(&[r"BT /F 9 Tf (\005) Tj ET"], "")).contains("fonts do not say"));
    assert!(failure(pdf(&[""], "")).contains("blank"));
    assert!(failure(b"%PDF-1.7\nnothing".to_vec()).contains("damaged"));
}

#[test]
fn a_form_that_includes_itself_ends() {
    let form = format!("/Form Do /Form Do /Form Do %{}", "-".repeat(50_000));
    let text = to_text(pdf(&["BT /F 9 Tf (a) Tj ET /Form Do", ""], &form)).unwrap();
    assert_eq!(text.content, "[Page 1 of 2]\na");
    assert!(text.notes[0].contains("stopped in page 1"));
}

#[test]
fn a_pdf_that_is_cut_off_anywhere_says_so() {
    let whole = pdf(&["BT /F 9 Tf (a) Tj ET", "BT /F 9 Tf (b) Tj ET"], "");
    for length in 0..whole.len() {
        let report = to_text(whole[..length].to_vec())
            .map_or_else(|error| error.message().to_owned(), |text| text.notes.concat());
        assert!(report.contains("incomplete"), "{length}: {report}");
    }
}

#[test]
fn a_font_with_units_of_its_own_keeps_its_words_whole() {
    let bitmap = "Type3/FontMatrix[1 0 0 1 0 0]/FontBBox[0 0 0 0]/CharProcs<<>>/FirstChar 97/LastChar 98/Widths[40 40]";
    let body = String::from_utf8(pdf(&["BT /F 0.12 Tf [(a) -2000 (b) -28000 (a)] TJ ET"], "")).unwrap();
    assert_eq!(to_text(body.replace("Type1", bitmap).into()).unwrap().content, "[Page 1 of 1]\nab a");
}
