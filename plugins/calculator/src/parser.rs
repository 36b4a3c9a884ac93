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

use crate::functions;
use crate::number::{Number, Outcome};

/// The maximum depth of nesting. Deeper input gets an error instead of overflowing the stack.
const MAX_DEPTH: usize = 200;

/// Computes the value of `expression`.
///
/// # Errors
/// Fails on a syntax error, an unknown name, or an operation that has no finite result.
pub fn evaluate(expression: &str) -> Outcome {
    let mut parser = Parser { expression, rest: expression.trim_start(), depth: 0 };
    let value = parser.sum()?;
    if parser.rest.is_empty() { Ok(value) } else { Err(parser.unexpected()) }
}

struct Parser<'a> {
    expression: &'a str,
    /// The part of `expression` that is still to be read. It never starts with white space.
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn sum(&mut self) -> Outcome {
        let mut value = self.product()?;
        loop {
            value = match () {
                _ if self.eat(&["+"]) => value.plus(self.product()?)?,
                _ if self.eat(&["-", "−"]) => value.minus(self.product()?)?,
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
                _ if self.eat(&["%"]) => value.modulo(self.signed()?)?,
                _ => return Ok(value),
            };
        }
    }

    /// All recursion in the grammar goes through this rule, so the depth is counted here.
    fn signed(&mut self) -> Outcome {
        if self.depth == MAX_DEPTH {
            return Err("the expression is nested too deeply".to_owned());
        }
        self.depth += 1;
        let value = match () {
            _ if self.eat(&["-", "−"]) => Number::Whole(0).minus(self.signed()?),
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
        let (radix, prefix_length) = match self.rest.get(..2) {
            Some("0x" | "0X") => (16, 2),
            Some("0b" | "0B") => (2, 2),
            _ => (10, 0),
        };
        let mut previous = ' ';
        let literal = self.take_while(|c| {
            let exponent_sign = radix == 10 && matches!((previous, c), ('e' | 'E', '+' | '-'));
            previous = c;
            c.is_ascii_alphanumeric() || matches!(c, '.' | '_') || exponent_sign
        });
        let digits = literal[prefix_length..].replace('_', "");
        match (i128::from_str_radix(&digits, radix), digits.parse()) {
            (Ok(whole), _) => Ok(Number::Whole(whole)),
            (_, Ok(real)) if radix == 10 => Number::real(real),
            _ => Err(format!("`{literal}` is not a number")),
        }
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
        let mut arguments = vec![self.sum()?];
        while self.eat(&[","]) {
            arguments.push(self.sum()?);
        }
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

    /// The error message for whatever comes next in the input.
    fn unexpected(&self) -> String {
        let position = self.expression.chars().count() - self.rest.chars().count() + 1;
        match self.rest.chars().next() {
            Some(found) => format!("unexpected `{found}` at character {position}"),
            None => "the expression ends too early".to_owned(),
        }
    }
}
