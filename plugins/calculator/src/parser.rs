//! A recursive-descent parser that evaluates an expression as it reads it.
//!
//! Each rule of the grammar is a method of [`Parser`]:
//!
//! ```text
//! sum     = product (("+" | "-") product)*
//! product = signed (("*" | "/" | "%") signed)*
//! signed  = ("+" | "-") signed | power
//! power   = operand "!"? ("^" signed)?
//! operand = "(" sum ")" | number | constant_or_call
//! ```

use std::f64::consts::{E, PI};

use crate::commas::Commas;
use crate::number::{Number, Outcome};
use crate::{functions, literal};

/// The maximum depth of nesting. Deeper input gets an error instead of overflowing the stack.
const MAX_DEPTH: usize = 200;

/// A hyphen, a minus sign, and the dash that word processors make of a hyphen.
const MINUS: [&str; 3] = ["-", "−", "–"];

/// Computes the value of `expression`.
///
/// # Errors
/// Fails on a syntax error, an unknown name, or an operation that has no finite result.
pub fn evaluate(expression: &str) -> Outcome {
    // A formula from a spreadsheet starts with an equals sign.
    let rest = expression.trim_start_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '='));
    let mut parser = Parser { expression, rest, depth: 0, is_in_call: false, literals: Vec::new() };
    let value = parser.sum()?;
    if !parser.rest.is_empty() {
        return Err(parser.unexpected());
    }
    literal::check_together(&parser.literals)?;
    Ok(value)
}

struct Parser<'a> {
    expression: &'a str,
    /// The part of `expression` that is still to be read. It never starts with white space.
    rest: &'a str,
    depth: usize,
    /// Whether a comma separates arguments here, and so is not part of a number.
    is_in_call: bool,
    /// The numbers so far, as they are written.
    literals: Vec<&'a str>,
}

impl<'a> Parser<'a> {
    fn sum(&mut self) -> Outcome {
        let mut value = self.product()?;
        loop {
            value = match () {
                _ if self.eat(&["+"]) => value.plus(self.product()?)?,
                _ if self.eat(&MINUS) => value.minus(self.product()?)?,
                _ => return Ok(value),
            };
        }
    }

    fn product(&mut self) -> Outcome {
        let mut value = self.signed()?;
        loop {
            value = match () {
                _ if self.eat(&["*", "×", "·"]) => value.times(self.signed()?)?,
                _ if self.eat(&["/", "÷"]) => value.divided_by(self.signed()?)?,
                _ if self.is_at_percent_sign() => {
                    return Err("`%` gives a remainder; for a percentage, divide by 100".to_owned());
                }
                _ if self.eat(&["%"]) => value.modulo(self.signed()?)?,
                _ => return Ok(value),
            };
        }
    }

    /// Whether a `%` with no operand comes next. Otherwise `10% + 5` would be the remainder of 10 and +5.
    fn is_at_percent_sign(&self) -> bool {
        let Some(after) = self.rest.strip_prefix('%').map(str::trim_start) else { return false };
        match MINUS.iter().find_map(|minus| after.strip_prefix(minus)) {
            Some(operand) => {
                operand.starts_with(char::is_whitespace)
                    || self.read().ends_with(|c: char| c.is_ascii_digit())
            }
            None => !after.starts_with(|c: char| c.is_alphanumeric() || matches!(c, '(' | '.')),
        }
    }

    /// All recursion in the grammar goes through this rule, so the depth is counted here.
    fn signed(&mut self) -> Outcome {
        if self.depth == MAX_DEPTH {
            return Err("the expression is nested too deeply".to_owned());
        }
        self.depth += 1;
        let value = match () {
            _ if self.eat(&MINUS) => Number::whole(0).minus(self.signed()?),
            _ if self.eat(&["+"]) => self.signed(),
            _ => self.power(),
        };
        self.depth -= 1;
        value
    }

    fn power(&mut self) -> Outcome {
        let mut base = self.operand()?;
        if self.eat(&["!"]) {
            base = base.factorial()?;
        }
        if self.eat(&["^", "**"]) { base.power(self.signed()?) } else { Ok(base) }
    }

    fn operand(&mut self) -> Outcome {
        if self.eat(&["("]) {
            let value = self.sum()?;
            self.expect_closing_parenthesis()?;
            return Ok(value);
        }
        match self.rest.chars().next() {
            Some('0'..='9' | '.') => self.number(),
            Some(first) if first.is_alphabetic() => self.constant_or_call(),
            _ => Err(self.unexpected()),
        }
    }

    fn number(&mut self) -> Outcome {
        let (text, rest) = self.rest.split_at(literal::length(self.rest, self.is_in_call));
        self.rest = rest.trim_start();
        self.literals.push(text);
        literal::value(text)
    }

    fn constant_or_call(&mut self) -> Outcome {
        let name = self.take_while(char::is_alphanumeric).to_lowercase();
        if !self.eat(&["("]) {
            return match &*name {
                "pi" | "π" => Number::real(PI),
                "e" => Number::real(E),
                _ => Err(format!("unknown name `{name}`; the constants are pi and e")),
            };
        }
        let was_in_call = std::mem::replace(&mut self.is_in_call, true);
        let mut arguments = vec![self.sum()?];
        let mut commas = Commas::default();
        while self.rest.starts_with(',') {
            commas.check(self.read(), &self.rest[1..])?;
            self.eat(&[","]);
            arguments.push(self.sum()?);
        }
        self.is_in_call = was_in_call;
        self.expect_closing_parenthesis()?;
        functions::apply(&name, &arguments)
    }

    fn expect_closing_parenthesis(&mut self) -> Result<(), String> {
        if self.eat(&[")"]) { Ok(()) } else { Err(format!("expected `)`: {}", self.unexpected())) }
    }

    /// Consumes one of `tokens` if it comes next, and returns whether it did.
    fn eat(&mut self, tokens: &[&str]) -> bool {
        let Some(after) = tokens.iter().find_map(|token| self.rest.strip_prefix(token)) else { return false };
        self.rest = after.trim_start();
        true
    }

    /// Consumes characters for as long as `accepts` is true, and returns them.
    fn take_while(&mut self, mut accepts: impl FnMut(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|c| !accepts(c)).unwrap_or(self.rest.len()));
        self.rest = rest.trim_start();
        taken
    }

    /// The part of the expression that has been read.
    fn read(&self) -> &'a str {
        &self.expression[..self.expression.len() - self.rest.len()]
    }

    /// The error message for whatever comes next in the input.
    fn unexpected(&self) -> String {
        let position = self.read().chars().count() + 1;
        match self.rest.chars().next() {
            Some(found) => format!("unexpected `{}` at character {position}", found.escape_debug()),
            None => "the expression ends too early".to_owned(),
        }
    }
}
