//! Reads an expression by recursive descent, and computes as it goes.

use std::f64::consts::{E, PI};

use crate::functions;
use crate::number::{Number, Outcome};

/// Deeper input gets a message, where it would otherwise overflow the stack.
const MAX_DEPTH: usize = 200;

pub fn evaluate(expression: &str) -> Outcome {
    let mut parser = Parser { whole: expression, rest: expression.trim_start(), depth: 0 };
    let value = parser.sum()?;
    if parser.rest.is_empty() { Ok(value) } else { Err(parser.unexpected()) }
}

struct Parser<'a> {
    whole: &'a str,
    /// Never starts with white space.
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
                _ if self.eat(&["/", "÷"]) => value.over(self.signed()?)?,
                _ if self.eat(&["%"]) => value.modulo(self.signed()?)?,
                _ => return Ok(value),
            };
        }
    }

    /// Every cycle of the grammar passes through here, so this is where depth is counted.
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
            return self.close().map(|()| value);
        }
        match self.rest.chars().next() {
            Some('0'..='9' | '.') => self.number(),
            Some(first) if first.is_alphabetic() => self.named(),
            _ => Err(self.unexpected()),
        }
    }

    fn number(&mut self) -> Outcome {
        let (radix, skip) = match self.rest.get(..2) {
            Some("0x" | "0X") => (16, 2),
            Some("0b" | "0B") => (2, 2),
            _ => (10, 0),
        };
        let mut previous = ' ';
        let written = self.take(|c| {
            let exponent_sign = radix == 10 && matches!((previous, c), ('e' | 'E', '+' | '-'));
            previous = c;
            c.is_ascii_alphanumeric() || matches!(c, '.' | '_') || exponent_sign
        });
        let digits = written[skip..].replace('_', "");
        match (i128::from_str_radix(&digits, radix), digits.parse()) {
            (Ok(whole), _) => Ok(Number::Whole(whole)),
            (_, Ok(real)) if radix == 10 => Number::real(real),
            _ => Err(format!("`{written}` is not a number")),
        }
    }

    fn named(&mut self) -> Outcome {
        let name = self.take(char::is_alphanumeric).to_lowercase();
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
        self.close()?;
        functions::apply(&name, &arguments)
    }

    fn close(&mut self) -> Result<(), String> {
        if self.eat(&[")"]) { Ok(()) } else { Err(format!("expected `)`: {}", self.unexpected())) }
    }

    fn eat(&mut self, spellings: &[&str]) -> bool {
        let after = spellings.iter().find_map(|spelling| self.rest.strip_prefix(spelling));
        self.rest = after.map_or(self.rest, str::trim_start);
        after.is_some()
    }

    fn take(&mut self, mut within: impl FnMut(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|c| !within(c)).unwrap_or(self.rest.len()));
        self.rest = rest.trim_start();
        taken
    }

    fn unexpected(&self) -> String {
        let position = self.whole.chars().count() - self.rest.chars().count() + 1;
        match self.rest.chars().next() {
            Some(found) => format!("unexpected `{found}` at character {position}"),
            None => "the expression ends too early".to_owned(),
        }
    }
}
