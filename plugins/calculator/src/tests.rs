use super::exports::toolcrib::plugin::tool::Guest;
use super::*;

fn calculate(expression: &str) -> Result<String, String> {
    Calculator::execute(json!({ "expression": expression }).to_string())
}

#[track_caller]
fn assert_answers(cases: &[(&str, &str)]) {
    for (expression, answer) in cases {
        assert_eq!(calculate(expression).as_deref(), Ok(*answer), "{expression}");
    }
}

#[test]
fn operators_have_their_usual_precedence() {
    assert_answers(&[
        ("2 + 3 * 4", "14"),
        ("(2 + 3) * 4", "20"),
        ("10 - 4 - 3", "3"),
        ("-2^2", "-4"),
        ("2^3^2", "512"),
        ("2 ** -1", "0.5"),
        ("2^3!", "64"),
        ("-7 % 3", "2"),
        ("6 × 7 ÷ 2 − 1", "20"),
    ]);
}

#[test]
fn long_numbers_are_exact() {
    assert_answers(&[
        ("123456789012345678 * 1_000_000_007", "123456789876543201086419746"),
        ("2^100 / 2", "633825300114114700748351602688"),
        ("25!", "15511210043330985984000000"),
        ("0xff + 0b11", "258"),
        ("2^200", "1606938044258990275541962092341162602522202993782792835301376"),
        ("40!", "815915283247897734345611269596115894272000000000"),
        ("123456789012345678901 + 0.5", "123456789012345678901.5"),
        ("12345678901234567.89 + 0.01", "12345678901234567.9"),
        ("1e21 + 1", "1000000000000000000001"),
        ("(2^200 + 1) - 2^200 + 2^200 % 7", "5"),
        ("round(123456789012345678951, -2)", "123456789012345679000"),
        ("floor(0.99999999999999999)", "0"),
        ("max(1e20 + 0.1, 1e20 + 0.2)", "100000000000000000000.2"),
        ("1e400 / 1e399", "10"),
    ]);
}

#[test]
fn fractions_show_no_floating_point_error() {
    assert_answers(&[
        ("0.1 + 0.2", "0.3"),
        ("1 / 3", "0.333333333333333"),
        ("1.5e3 + .5", "1500.5"),
        ("1e-9", "1e-9"),
        ("-0.0", "0"),
        ("100.10 - 100", "0.1"),
        ("0.3 % 0.1", "0"),
        ("-1 / 3 * 3", "-1"),
        ("1 / 8000", "0.000125"),
    ]);
}

#[test]
fn what_cannot_be_exact_has_15_digits() {
    assert_answers(&[
        ("sqrt(2)", "1.4142135623731"),
        ("sqrt(2)^2", "2"),
        ("-2 / 3e9", "-6.66666666666667e-10"),
        ("1e20 / 3", "3.33333333333333e19"),
        ("1 - 1 / 3e20", "1"),
        ("floor(exp(50))", "5.18470552858707e21"),
        ("1.0001^10000", "2.71814592682493"),
    ]);
}

#[test]
fn numbers_are_read_as_people_write_them() {
    for written in
        ["1,234.50", "1.234,50", "1 234,5", "1\u{a0}234,50", "1\u{202f}234.5", "1'234.50", "\u{feff}=1234,5"]
    {
        assert_answers(&[(&format!("{written}\u{a0}–\u{a0}−1\r\n"), "1235.5")]);
    }
    assert_answers(&[
        ("10,50 * 2", "21"),
        ("0,125", "0.125"),
        ("1,234,567 + 12,34,567", "2469134"),
        ("1.234", "1.234"),
        ("max(10,50) + sum(100,200,300) + round(2.25,1)", "652.3"),
        ("7 % -3 + 7%3", "2"),
    ]);
}

#[test]
fn functions_take_their_usual_arguments() {
    assert_answers(&[
        ("sqrt(16) + abs(-2)", "6"),
        ("SIN(pi / 2) + ln(e)", "2"),
        ("log(1000) + log(8, 2)", "6"),
        ("round(2.5) + round(3.14159, 2)", "6.14"),
        ("round(1.005, 2)", "1.01"),
        ("round(1250, -2)", "1300"),
        ("floor(2^70 + 1)", "1180591620717411303425"),
        ("max(1, 7.5, 3) - min(4, 2)", "5.5"),
        ("mean(1, 2, 6) + sum(1, 2)", "6"),
        ("gcd(12, -18)", "6"),
    ]);
}

#[test]
fn each_mistake_names_its_cause() {
    for (expression, cause) in [
        ("", "ends too early"),
        ("2 +", "ends too early"),
        ("(1 + 2", "expected `)`"),
        ("1,000", "`1,000` is ambiguous: write 1000 or 1.000"),
        ("1.234 + 10,50", "`1.234` is ambiguous beside `10,50`"),
        ("sum(1,234.50)", "`1,234.50` may be one number or two"),
        ("sqrt(1,000)", "`1,000` may be"),
        ("sum(10,50, 3)", "`10,50` may be"),
        ("1 2", "`1 2` is not a number"),
        ("sum(100 200)", "expected `)`"),
        ("1\u{200b}", "unexpected `\\u{200b}`"),
        ("10% + 5", "for a percentage"),
        ("200 * 15%-3", "for a percentage"),
        ("15%", "for a percentage"),
        ("3^9999 % 7", "too large"),
        ("exp(50) % 7", "remainder is unknown"),
        ("0.5^99999", "too small"),
        ("1e999999999", "too large"),
        (&"9".repeat(1001), "1000 digits"),
        ("2 × 3 x", "unexpected `x` at character 7"),
        ("1.2.3", "`1.2.3` is not a number"),
        ("1 / 0", "division by zero"),
        ("1 % 0.0", "division by zero"),
        ("sqrt(-1)", "not a real number"),
        ("9^9^9", "too large"),
        ("1000000!", "too large"),
        ("2.5!", "whole number"),
        ("sqrt(1, 2)", "`sqrt` does not take 2 arguments"),
        ("cube(2)", "unknown function `cube`"),
        ("y + 1", "unknown name `y`"),
        (&"(".repeat(100_000), "nested too deeply"),
        (&"-".repeat(100_000), "nested too deeply"),
    ] {
        let error = calculate(expression).unwrap_err();
        assert!(error.contains(cause), "{expression:.20}: {error}");
    }
}
