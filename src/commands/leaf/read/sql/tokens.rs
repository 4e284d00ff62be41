//! The words, names, strings and marks of MySQL or PostgreSQL, without their comments.

use super::super::unescaped;

pub struct Token {
    pub kind: Kind,
    /// With quotes and escapes undone.
    pub text: String,
    pub line: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// A keyword, a number or a bare name.
    Word,
    /// In backticks or double quotes, which `--compatible=ansi` puts around names.
    Name,
    /// In single quotes.
    Text,
    Mark,
}

impl Token {
    pub fn is_word(&self, word: &str) -> bool {
        self.kind == Kind::Word && self.text.eq_ignore_ascii_case(word)
    }

    pub fn is_mark(&self, mark: char) -> bool {
        self.kind == Kind::Mark && self.text.starts_with(mark)
    }
}

#[derive(Clone)]
pub struct Tokens<'a> {
    rest: &'a str,
    pub line: usize,
    /// There, a backslash is an escape only in `E'…'`, and outside a string begins a command of psql.
    is_postgres: bool,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        let signs = ["standard_conforming_strings = on", "INTO public.", "INTO \"public\"."];
        Self { rest: text, line: 1, is_postgres: signs.iter().any(|sign| text.contains(sign)) }
    }

    pub fn peek(&self) -> Option<Token> {
        self.clone().next()
    }

    /// Moves to the start of the next line and gives that line, with its number.
    pub fn next_line(&mut self) -> Option<(usize, &'a str)> {
        self.advance(self.rest.find('\n')? + 1);
        Some((self.line, self.rest.lines().next()?))
    }

    /// Whether not even a line break follows.
    pub fn is_at_end(&self) -> bool {
        self.rest.is_empty()
    }

    fn advance(&mut self, bytes: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(bytes);
        self.line += taken.matches('\n').count();
        taken
    }

    /// Passes over blanks and comments.
    fn skip(&mut self) {
        loop {
            self.advance(self.rest.len() - self.rest.trim_start().len());
            let end = match self.rest.as_bytes() {
                [b'/', b'*', ..] => "*/",
                [b'#', ..] | [b'-', b'-', ..] => "\n",
                [b'\\', ..] if self.is_postgres => "\n",
                _ => return,
            };
            self.advance(self.rest.find(end).map_or(self.rest.len(), |at| at + end.len()));
        }
    }

    /// What is inside the quotes that come next, unless the file ends first.
    fn quoted(&mut self, quote: char, has_escapes: bool) -> Option<String> {
        let (mut text, mut chars) = (String::new(), self.rest.char_indices().skip(1).peekable());
        loop {
            match chars.next()? {
                (_, '\\') if has_escapes => text.push(unescaped(chars.next()?.1)),
                (at, c) if c == quote && chars.next_if(|&(_, next)| next == quote).is_none() => {
                    self.advance(at + 1);
                    return Some(text);
                }
                (_, c) => text.push(c),
            }
        }
    }
}

impl Iterator for Tokens<'_> {
    type Item = Token;

    fn next(&mut self) -> Option<Token> {
        self.skip();
        let in_word = |c: char| c.is_alphanumeric() || "_$".contains(c);
        let line = self.line;
        let (kind, text) = match self.rest.chars().next()? {
            quote @ ('`' | '"') => {
                (Kind::Name, self.quoted(quote, quote == '"' && !self.is_postgres)?)
            }
            '\'' => (Kind::Text, self.quoted('\'', !self.is_postgres)?),
            'E' if self.rest.starts_with("E'") => {
                self.advance(1);
                (Kind::Text, self.quoted('\'', true)?)
            }
            c if in_word(c) => {
                let length = self.rest.find(|c| !in_word(c)).unwrap_or(self.rest.len());
                (Kind::Word, self.advance(length).into())
            }
            mark => (Kind::Mark, self.advance(mark.len_utf8()).into()),
        };
        Some(Token { kind, text, line })
    }
}
