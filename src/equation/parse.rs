//! From the text of an expression to its syntax tree.

use std::ops::Range;

use super::Op;

/// The most brackets, signs and powers inside each other.
pub const MAX_NESTING: usize = 64;
/// The most operations between an expression's top and any of its leaves, definitions included.
pub const MAX_DEPTH: usize = 400;
/// In bytes.
pub const MAX_LENGTH: usize = 100_000;
/// The units that an expression can name, as in `40 mV` or `/ ms`.
pub const UNIT_NAMES: [&str; 14] =
    ["ms", "second", "Hz", "mV", "pA", "nA", "nS", "uS", "pF", "nF", "um", "mM", "uM", "nM"];

#[derive(Clone, Debug, PartialEq)]
pub struct Syntax {
    pub form: Form,
    /// In bytes of the text.
    pub span: Range<usize>,
    depth: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    Number(f64),
    Name(String),
    Call(String, Vec<Syntax>),
    Apply(Op, Vec<Syntax>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub message: String,
    pub span: Range<usize>,
}

type Parsed = Result<Syntax, SyntaxError>;

impl Syntax {
    pub fn parse(text: &str) -> Parsed {
        if text.len() > MAX_LENGTH {
            return fail(0..0, format!("it has {} characters, and the limit is {MAX_LENGTH}", text.len()));
        }
        let mut parser = Parser { text, end: 0, nesting: 0 };
        let syntax = parser.comparison()?;
        if parser.rest().is_empty() { Ok(syntax) } else { parser.unexpected("an operator such as `*`") }
    }

    pub fn as_name(&self) -> Option<&str> {
        match &self.form {
            Form::Name(name) => Some(name),
            _ => None,
        }
    }
}

fn fail<T>(span: Range<usize>, message: impl Into<String>) -> Result<T, SyntaxError> {
    Err(SyntaxError { message: message.into(), span })
}

/// Whether `text` can stand for something in an expression.
pub fn is_name(text: &str) -> bool {
    !text.is_empty() && name_length(text) == text.len()
}

fn name_length(text: &str) -> usize {
    if text.starts_with(char::is_numeric) {
        return 0;
    }
    text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len())
}

/// The length of the unsigned decimal number that `text` starts with, or 0.
pub fn number_length(text: &str) -> usize {
    let digits = |from: usize| from + text[from..].bytes().take_while(u8::is_ascii_digit).count();
    let whole = digits(0);
    let end = if text[whole..].starts_with('.') { digits(whole + 1) } else { whole };
    if end == 0 || &text[..end] == "." {
        return 0;
    }
    let Some(exponent) = text[end..].strip_prefix(['e', 'E']) else { return end };
    let start = end + 1 + usize::from(exponent.starts_with(['+', '-']));
    if digits(start) > start { digits(start) } else { end }
}

const SUMS: [(&str, Op); 3] = [("+", Op::Add), ("-", Op::Sub), ("−", Op::Sub)];
const PRODUCTS: [(&str, Op); 4] = [("*", Op::Mul), ("×", Op::Mul), ("·", Op::Mul), ("/", Op::Div)];
/// Each with whether its arguments are swapped.
const COMPARISONS: [(&str, (Op, bool)); 6] = [
    ("<=", (Op::LessEqual, false)),
    (">=", (Op::LessEqual, true)),
    ("==", (Op::Equal, false)),
    ("!=", (Op::NotEqual, false)),
    ("<", (Op::Less, false)),
    (">", (Op::Less, true)),
];

struct Parser<'a> {
    text: &'a str,
    /// The end of the last token taken.
    end: usize,
    nesting: usize,
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a str {
        self.text[self.end..].trim_start()
    }

    fn start(&self) -> usize {
        self.text.len() - self.rest().len()
    }

    fn take(&mut self, length: usize) -> &'a str {
        let start = self.start();
        self.end = start + length;
        &self.text[start..self.end]
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest().starts_with(token) && !self.take(token.len()).is_empty()
    }

    fn eat_any<T: Copy>(&mut self, tokens: &[(&str, T)]) -> Option<T> {
        tokens.iter().find(|(token, _)| self.eat(token)).map(|&(_, meaning)| meaning)
    }

    fn unexpected(&self, wanted: &str) -> Parsed {
        let (start, rest) = (self.start(), self.rest());
        let Some(first) = rest.chars().next() else {
            return fail(start..start, format!("it ends where {wanted} should follow"));
        };
        let found = &rest[..name_length(rest).max(first.len_utf8())];
        let advice = match first {
            '=' => "; write only the right-hand side, or compare with `==`",
            '%' => "; write `mod(a, b)`",
            '&' | '|' => "; multiply conditions for \"and\", and take their `max` for \"or\"",
            _ => "",
        };
        fail(start..start + found.len(), format!("`{found}` stands where {wanted} should{advice}"))
    }

    /// The syntax that runs from `start` to here.
    fn finish(&self, start: usize, form: Form) -> Parsed {
        let below = match &form {
            Form::Call(_, args) | Form::Apply(_, args) => args.iter().map(|arg| arg.depth).max(),
            _ => None,
        };
        let (depth, span) = (below.map_or(0, |depth| depth + 1), start..self.end);
        if depth > MAX_DEPTH {
            return fail(span, format!("it is more than {MAX_DEPTH} operations deep, which is the limit"));
        }
        Ok(Syntax { form, span, depth })
    }

    fn comparison(&mut self) -> Parsed {
        let start = self.start();
        let left = self.sum()?;
        let Some((op, swapped)) = self.eat_any(&COMPARISONS) else { return Ok(left) };
        let right = self.sum()?;
        if self.eat_any(&COMPARISONS).is_some() {
            return fail(start..self.end, "comparisons do not chain; write `(a < b) * (b < c)`");
        }
        self.finish(start, Form::Apply(op, if swapped { vec![right, left] } else { vec![left, right] }))
    }

    fn sum(&mut self) -> Parsed {
        self.chain(&SUMS, |parser| parser.chain(&PRODUCTS, Self::signed))
    }

    fn chain(&mut self, operators: &[(&str, Op)], operand: fn(&mut Self) -> Parsed) -> Parsed {
        let start = self.start();
        let mut left = operand(self)?;
        while let Some(op) = self.eat_any(operators) {
            let right = operand(self)?;
            left = self.finish(start, Form::Apply(op, vec![left, right]))?;
        }
        Ok(left)
    }

    /// Every recursion passes through here, so this is where nesting is counted.
    fn signed(&mut self) -> Parsed {
        let start = self.start();
        if self.nesting > MAX_NESTING {
            return fail(
                start..start,
                format!("it is nested more than {MAX_NESTING} deep, which is the limit"),
            );
        }
        self.nesting += 1;
        let syntax = match self.eat_any(&SUMS) {
            None => self.power(),
            Some(Op::Add) => self.signed(),
            Some(_) => self.signed().and_then(|arg| self.finish(start, Form::Apply(Op::Neg, vec![arg]))),
        };
        self.nesting -= 1;
        syntax
    }

    fn power(&mut self) -> Parsed {
        let start = self.start();
        let base = self.atom()?;
        let rest = self.rest();
        let op = if self.eat("^") || self.eat("**") {
            Op::Pow
        } else if matches!(base.form, Form::Number(_)) && UNIT_NAMES.contains(&&rest[..name_length(rest)]) {
            Op::Mul
        } else {
            return Ok(base);
        };
        let right = self.signed()?;
        self.finish(start, Form::Apply(op, vec![base, right]))
    }

    fn atom(&mut self) -> Parsed {
        let (start, rest) = (self.start(), self.rest());
        if let length @ 1.. = number_length(rest) {
            return match self.take(length).parse::<f64>() {
                Ok(number) if number.is_finite() => self.finish(start, Form::Number(number)),
                _ => fail(start..self.end, "this number is too large"),
            };
        }
        if self.eat("(") {
            let inner = self.comparison()?;
            return if self.eat(")") { Ok(inner) } else { self.unexpected("`)`") };
        }
        let length @ 1.. = name_length(rest) else { return self.unexpected("a number, a name or `(`") };
        let name = self.take(length).to_owned();
        if self.eat("(") { self.call(start, name) } else { self.finish(start, Form::Name(name)) }
    }

    fn call(&mut self, start: usize, name: String) -> Parsed {
        let mut args = Vec::new();
        while !self.eat(")") {
            if !args.is_empty() && !self.eat(",") {
                return self.unexpected("`,` or `)`");
            }
            args.push(self.comparison()?);
        }
        self.finish(start, Form::Call(name, args))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(syntax: &Syntax) -> String {
        let list = |args: &[Syntax]| args.iter().map(shown).collect::<Vec<_>>().join(" ");
        match &syntax.form {
            Form::Number(number) => number.to_string(),
            Form::Name(name) => name.clone(),
            Form::Call(name, args) => format!("{name}({})", list(args)),
            Form::Apply(op, args) => format!("{op:?}({})", list(args)),
        }
    }

    #[test]
    fn operators_bind_as_in_mathematics() {
        for (text, tree) in [
            ("-2^2", "Neg(Pow(2 2))"),
            ("2^3**-x", "Pow(2 Pow(3 Neg(x)))"),
            ("a - b - c / d / e", "Sub(Sub(a b) Div(Div(c d) e))"),
            ("a + 1 >= .5e1 * b", "LessEqual(Mul(5 b) Add(a 1))"),
            ("v / 10 mV^2", "Div(v Mul(10 Pow(mV 2)))"),
            ("min(τ, rand ( ))", "min(τ rand())"),
        ] {
            assert_eq!(shown(&Syntax::parse(text).unwrap()), tree);
        }
    }

    #[test]
    fn errors_point_at_the_fault() {
        for (text, span) in [("2 x", 2..3), ("(a + b", 6..6), ("a * * b", 4..5), ("f(a b)", 4..5), ("", 0..0)]
        {
            assert_eq!(Syntax::parse(text).unwrap_err().span, span, "{text}");
        }
    }

    #[test]
    fn deep_text_is_refused_before_the_stack_runs_out() {
        for unit in ["(", "-", "2^", "f(", "1+"] {
            let error = Syntax::parse(&(unit.repeat(20_000) + "1")).unwrap_err();
            assert!(error.message.contains("limit"), "{unit}: {}", error.message);
        }
        assert!(Syntax::parse(&format!("{}1{}", "(".repeat(MAX_NESTING), ")".repeat(MAX_NESTING))).is_ok());
    }
}
