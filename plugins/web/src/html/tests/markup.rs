use super::super::to_markdown;
use super::{assert_converts, convert};

#[test]
fn raised_lowered_struck_and_inserted_text_is_marked() {
    assert_converts(&[
        ("€49<sup>99</sup> <s>€79</s>", "€49<sup>99</sup> ~~€79~~"),
        ("H<sub>2</sub>O, 2<sup>2<sup>n</sup></sup>", "H<sub>2</sub>O, 2<sup>2<sup>n</sup></sup>"),
        ("1990<sup>1</sup><sup>2</sup>", "1990<sup>1</sup><sup>2</sup>"),
        ("<del>5</del><ins>6</ins> <strike> old </strike>new", "~~5~~<ins>6</ins> ~~old~~ new"),
        ("<span style='color:red; TEXT-DECORATION : red Line-Through'>9</span>8", "~~9~~8"),
        ("<s style='text-decoration-line:line-through'>9</s><s> </s>", "~~9~~"),
        ("<span class='old line-through'>9</span>", "~~9~~"),
        ("10<span style='vertical-align:super'>3</span>", "10<sup>3</sup>"),
        ("<del><p>a<ul><li>b</ul></del>c", "~~a~~\n\n- ~~b~~\n\nc"),
        ("<code>2<sup>8</sup> <b>x</b></code>", "`2<sup>8</sup> x`"),
        ("<q>Hi</q> <ruby>漢<rp>(<rt>kan<rp>)</ruby>", "“Hi” 漢(kan)"),
        ("<math><mfrac><mn>1</mn><msup><mi>x</mi><mn>2</mn></msup></mfrac></math>", "(1)/(x<sup>2</sup>)"),
        ("<math alttext='x^2'><mi>x</mi><mn>2</mn></math>", "x^2"),
    ]);
}

#[test]
fn separate_things_stay_apart() {
    assert_converts(&[
        ("1<span><div>2</div></span>3<br>4<br><br>5<hr>6", "1\n2\n3\n4\n\n5\n\n---\n\n6"),
        ("<dl><dt>Size<dd>4<dd>5</dl>", "Size\n: 4\n: 5"),
        ("€49<span class=cents>99</span> un<span class=x>split</span>", "€49 99 unsplit"),
        ("<a href=a>1</a><a href=b>2</a><button>Buy</button><button>Save</button>", "1 2 Buy Save"),
        ("<div style='display:flex'><span>a</span><span>b</span></div>", "a b"),
        ("a<span style='display:block'>b</span>c", "a\nb\nc"),
        ("<select><option>S<option>X L</select><input type=checkbox checked>Gift", "[S] [X L] [x] Gift"),
        ("a<code> b </code>c<b> d </b>e", "a `b` c **d** e"),
        ("<h2>One<br><div>two</div></h2><blockquote>a<br>b</blockquote>", "## One two\n\n> a\n> b"),
    ]);
}

#[test]
fn lists_keep_their_numbers() {
    assert_converts(&[
        ("<ol start=9><li>a<li>b<ul><li>c</ul><li hidden>x<li>d</ol>", "9. a\n10. b\n    - c\n11. d"),
        ("<ol start=0><li>a<li value=7>b<li>c</ol>", "0. a\n7. b\n8. c"),
        ("<ol reversed><li>a<li>b</ol>", "2. a\n1. b"),
        ("<ol type=A start=2><li>a</ol><ol type=i start=14><li>b</ol>", "B. a\n\nxiv. b"),
        ("<ol start=9223372036854775807><li><li>a</ol>", "9223372036854775807. a"),
    ]);
}

#[test]
fn every_value_stays_in_its_column() {
    assert_converts(&[
        (
            "<table><caption>Tea</caption><tr><td><th>x<th>y<tr><th>a<td><td>1|2<tr><th>b<td>3</table>",
            "Tea\n\n|  | x | y |\n| --- | --- | --- |\n| a |  | 1\\|2 |\n| b | 3 |  |",
        ),
        (
            "<table><tr><th rowspan=2>a<th colspan=2>b<tr><th>c<th>d<tr><td colspan=2>1<td>2</table>",
            "| a | b | b |\n| --- | --- | --- |\n| a | c | d |\n| 1 | 1 | 2 |",
        ),
        (
            "<table><tfoot><tr><td colspan=999999>z<tbody><tr><td rowspan=0>1<td><p>2<p>3<tr><td>4</table>",
            "|  |  |\n| --- | --- |\n| 1 | 2<br>3 |\n| 1 | 4 |\n| z | z |",
        ),
        (
            "<table><thead><tr><td>a<td>b<tbody><tr style='text-decoration:line-through'><td>1<td>2\
             <tr><td style='visibility:hidden'>x<td style='text-decoration:line-through'>3</table>",
            "| a | b |\n| --- | --- |\n| ~~1~~ | ~~2~~ |\n|  | ~~3~~ |",
        ),
    ]);
    let long = "word ".repeat(30);
    let table = convert(&format!("<table><tr><th>a<th>b<tr><td colspan=2>{long}</table>"));
    assert!(table.ends_with(&format!("| {long}| (same cell) |")), "{table}");
}

#[test]
fn a_table_that_arranges_the_page_is_not_written_as_one() {
    assert_converts(&[
        ("<table role=presentation><tr><td>1<td>2</table>", "1\n2"),
        ("<table><tr><td>a<td><table><tr><th>b<th>c</table></table>", "a\n\n| b | c |\n| --- | --- |"),
    ]);
}

#[test]
fn only_what_is_shown_is_kept() {
    assert_converts(&[
        ("a<b hidden>x</b><h2 style='DISPLAY: None !important'>x</h2><template>x</template>", "a"),
        ("a<x-y style='display:none'>x</x-y><!--x--><dialog>x</dialog><input type=hidden value=x>", "a"),
        ("<p hidden=until-found>a<p style='display:none;display:block'>b", "a\n\nb"),
        ("<body style='display:none'><noscript><p>a</noscript><div hidden id=S:0>b</div>", "a\n\nb"),
        ("a<img alt='A\n cup'>b<img alt=''><img>", "a (image: A cup) b"),
        ("<frameset><frame src=a><frame src=b><noframes><p>x</noframes>", "(frame: a)\n(frame: b)"),
        ("<svg aria-label=Yes><path/></svg><svg><title>No</title></svg>", "(image: Yes) No"),
    ]);
}

#[test]
fn text_and_code_are_not_escaped_or_changed() {
    assert_converts(&[
        (
            "AT&amp;T a_b*c \\* &lt;b&gt; &#x20AC;&euro;&#128; 1&nbsp;000 co&shy;op",
            "AT&T a_b*c \\* <b> €€€ 1 000 coop",
        ),
        ("<pre>\na\r\n\n\n  b &lt;\n</pre>", "```\na\n\n\n  b <\n```"),
        ("<pre><code class=language-sh>```<br><b>a</b>\\.</code></pre>", "````sh\n```\na\\.\n````"),
        ("<pre><div>a</div><div>  b</div></pre>", "```\na\n  b\n```"),
        ("<ul><li>a<pre>b\n c</pre></ul>", "- a\n\n  ```\n  b\n   c\n  ```"),
        ("<code>a`b</code>", "`` a`b ``"),
    ]);
}

#[test]
fn links_keep_their_addresses_only_on_request() {
    let page = "<base href=/docs/><p>See<a href='a b'> this </a>or <a href=#top>that</a>.";
    assert_eq!(convert(page), "See this or that.");
    let linked = to_markdown(page, Some("https://example.com/x"), false).content;
    assert_eq!(linked, "See [this](https://example.com/docs/a%20b) or that.");
}

#[test]
fn deep_nesting_is_read_up_to_the_limit() {
    for tag in ["<div>", "<b>", "<blockquote>", "<ul><li>", "<table><tr><th>", "<sup>", "<svg>"] {
        assert!(convert(&(tag.repeat(200) + "deep")).contains("deep"), "{tag}");
        let text = to_markdown(&format!("start{}", tag.repeat(50_000)), None, false);
        assert_eq!(text.content, "start");
        assert!(text.notes[0].contains("nested more than 1000 deep"), "{tag}");
    }
}

#[test]
fn nesting_in_front_of_a_table_counts_too() {
    let text = to_markdown(&format!("<table>{}", "<div>".repeat(50_000)), None, false);
    assert!(text.notes[0].contains("nested more than"));
}
