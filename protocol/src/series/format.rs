//! A series' format, and the proof that no two of its texts are equal.

use std::{fmt, str::FromStr};

/// The longest format, in bytes.
pub const MAX_FORMAT_BYTES: usize = 128;
/// The most digits that a value is padded to.
const MAX_WIDTH: usize = 32;

const DECIMAL: &str = "0123456789";
const CROCKFORD: &str = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
const BASE62: &str = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// Text with one `{key}`, one `{value}` and any `{date:…}` in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Format {
    text: String,
    parts: Vec<Part>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Part {
    Literal(char),
    /// By its letter in `strftime`. Each has a fixed width.
    Date(char),
    Key,
    Value {
        width: usize,
        digits: &'static str,
    },
}

/// A local date.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Date {
    year: u16,
    month: u16,
    day: u16,
    day_of_year: u16,
}

impl Date {
    /// All count from 1.
    pub fn new(year: u16, month: u16, day: u16, day_of_year: u16) -> Self {
        Self { year, month, day, day_of_year }
    }
}

/// Why a format cannot be used. It reads on from the field's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadFormat(String);

impl FromStr for Format {
    type Err = BadFormat;

    fn from_str(text: &str) -> Result<Self, BadFormat> {
        if text.len() > MAX_FORMAT_BYTES {
            return Err(BadFormat(format!("must be at most {MAX_FORMAT_BYTES} bytes")));
        }
        let (mut parts, mut rest) = (Vec::new(), text);
        while let Some(first) = rest.chars().next() {
            let field = rest.strip_prefix('{').and_then(|it| it.split_once('}'));
            rest = match (first, field) {
                _ if rest.starts_with("{{") || rest.starts_with("}}") => {
                    parts.push(Part::Literal(first));
                    &rest[2..]
                }
                (_, Some((field, after))) => {
                    parts.extend(read_field(field).ok_or_else(|| unknown(field))?);
                    after
                }
                ('{' | '}', None) => {
                    return Err(BadFormat(format!(
                        "has a lone {first}; write it twice to show it"
                    )));
                }
                _ => {
                    parts.push(Part::Literal(first));
                    &rest[first.len_utf8()..]
                }
            };
        }
        let count = |is: fn(&&Part) -> bool| parts.iter().filter(is).count();
        if count(|it| **it == Part::Key) != 1 || count(|it| matches!(it, Part::Value { .. })) != 1 {
            let problem = "must have one {key} and one {value}, since each key counts from 1";
            return Err(BadFormat(problem.into()));
        }
        Ok(Self { text: text.into(), parts })
    }
}

fn read_field(field: &str) -> Option<Vec<Part>> {
    if let Some(pattern) = field.strip_prefix("date:") {
        let mut letters = pattern.chars();
        let part = || match letters.next()? {
            '%' => Some(letters.next().filter(|it| "Yymdj".contains(*it)).map(Part::Date)),
            other => Some(Some(Part::Literal(other))),
        };
        return std::iter::from_fn(part).collect();
    }
    let value = |width: &str, base: &str| {
        let bases = [("base10", DECIMAL), ("base32", CROCKFORD), ("base62", BASE62)];
        let (_, digits) = bases.into_iter().find(|(name, _)| *name == base)?;
        let width = width.strip_prefix('0')?.parse().ok().filter(|width| *width <= MAX_WIDTH)?;
        Some(vec![Part::Value { width, digits }])
    };
    match Vec::from_iter(field.split(':'))[..] {
        ["key"] => Some(vec![Part::Key]),
        ["value"] => value("01", "base10"),
        ["value", option] => value(option, "base10").or_else(|| value("01", option)),
        ["value", width, base] => value(width, base),
        _ => None,
    }
}

fn unknown(field: &str) -> BadFormat {
    BadFormat(format!(
        "has {{{field}}}, but knows only {{key}}, {{date:…}} with %Y, %y, %m, %d and %j, and \
         {{value}}, which may have a width up to {MAX_WIDTH} and a base, as in {{value:06}}, \
         {{value:base62}} or {{value:06:base32}}"
    ))
}

impl Format {
    /// Checks that a text's date tells which period of `days` it is from: 1, 31 or 366 at most.
    pub(crate) fn check_dates(&self, days: u32) -> Result<(), BadFormat> {
        let has = |letter| self.parts.contains(&Part::Date(letter));
        let (shows_rest, example) = match days {
            1 => (has('j') || has('m') && has('d'), "%Y%m%d"),
            31 => (has('j') || has('m'), "%Y%m"),
            _ => (true, "%Y"),
        };
        if shows_rest && (has('Y') || has('y')) {
            return Ok(());
        }
        Err(BadFormat(format!(
            "would give the same texts in another period; it needs a date like {{date:{example}}}"
        )))
    }

    /// Checks that a text tells where its key ends and its value begins.
    ///
    /// Only those two vary in length. So it does if the value's length is fixed, or if something
    /// that is no digit stands between them, to which the value can be read from its far end.
    pub(crate) fn check_boundary(&self, max_value: u64) -> Result<(), BadFormat> {
        let is_fixed = |part: &&Part| matches!(part, Part::Literal(_) | Part::Date(_));
        let between = self.parts.iter().skip_while(is_fixed).skip(1).take_while(is_fixed);
        let (width, digits) = self.value();
        let needed = spell(max_value, 1, digits).len();
        let mut between = between.copied();
        if needed <= width
            || between.any(|it| matches!(it, Part::Literal(it) if !digits.contains(it)))
        {
            return Ok(());
        }
        Err(BadFormat(format!(
            "could give two keys the same text; put a - between {{key}} and {{value}}, or give \
             the value a width of {needed}, which holds maxValue"
        )))
    }

    fn value(&self) -> (usize, &'static str) {
        let value = |part: &Part| match *part {
            Part::Value { width, digits } => Some((width, digits)),
            _ => None,
        };
        self.parts.iter().find_map(value).unwrap_or((1, DECIMAL))
    }

    /// The text of a value. There is none outside the century that a year of two digits names.
    pub fn text(&self, key: &str, date: Date, value: u64) -> Option<String> {
        let number = |number: u16, width| spell(number.into(), width, DECIMAL);
        let part = |part: &Part| {
            Some(match *part {
                Part::Literal(literal) => literal.into(),
                Part::Key => key.into(),
                Part::Value { width, digits } => spell(value, width, digits),
                Part::Date('Y') => number(date.year, 4),
                Part::Date('y') => number(date.year.checked_sub(2000).filter(|it| *it < 100)?, 2),
                Part::Date('m') => number(date.month, 2),
                Part::Date('d') => number(date.day, 2),
                Part::Date(_) => number(date.day_of_year, 3),
            })
        };
        self.parts.iter().map(part).collect()
    }
}

/// A number in these digits, with zeros before it up to `width`.
fn spell(number: u64, width: usize, digits: &str) -> String {
    let base = digits.len() as u64;
    let places = std::iter::successors(Some(number), |rest| Some(rest / base).filter(|it| *it > 0));
    let lowest_first = Vec::from_iter(places.map(|it| digits.as_bytes()[(it % base) as usize]));
    format!("{:0>width$}", String::from_iter(lowest_first.into_iter().rev().map(char::from)))
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests;
