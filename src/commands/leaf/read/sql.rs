//! A dump: `leaf_alloc`'s `CREATE TABLE` and `INSERT`s, among any other statements.
//!
//! The `sqlparser` crate does not fit. Its parser refuses the `DISABLE KEYS` that mysqldump writes,
//! and its tokenizer holds all tokens at once, which can take fifty times the file's size.

use anyhow::{Context, Result, bail, ensure};

use super::{Columns, Row};

mod tokens;

use tokens::{Kind, Token, Tokens};

const TABLE: &str = "leaf_alloc";
/// The columns in Leaf's own schema, for a dump that names none.
const USUAL: [&str; 5] = ["biz_tag", "max_id", "step", "description", "update_time"];
/// The words that begin a part of `CREATE TABLE` that is not a column.
const NOT_COLUMNS: [&str; 6] = ["PRIMARY", "UNIQUE", "KEY", "INDEX", "CONSTRAINT", "CHECK"];
/// The most words before a table's name, as in `CREATE TABLE IF NOT EXISTS db.leaf_alloc`.
const MAX_HEAD: usize = 9;

/// Reads the table's rows, if any statement is about it.
pub fn rows(text: &str) -> Option<Result<Vec<Row>>> {
    // Otherwise a table's descriptions could be taken for statements.
    text.lines().find(|line| {
        let first = line.split_whitespace().next().unwrap_or_default();
        ["CREATE", "INSERT", "REPLACE"].iter().any(|verb| first.eq_ignore_ascii_case(verb))
    })?;
    let mut dump = Dump { tokens: Tokens::new(text), created: None, rows: Vec::new() };
    match dump.read() {
        Ok(()) if dump.created.is_none() && dump.rows.is_empty() => None,
        outcome => Some(outcome.map(|()| dump.rows)),
    }
}

struct Dump<'a> {
    tokens: Tokens<'a>,
    created: Option<Columns>,
    rows: Vec<Row>,
}

impl Dump<'_> {
    fn read(&mut self) -> Result<()> {
        // The statement so far, while it can still turn out to be about the table.
        let mut head: Vec<Token> = Vec::new();
        while let Some(token) = self.tokens.next() {
            if token.is_mark(';') {
                head.clear();
            } else if head.len() < MAX_HEAD {
                let named = token.kind != Kind::Text && token.text.eq_ignore_ascii_case(TABLE);
                let has = |word| head.iter().any(|token| token.is_word(word));
                // Followed by a dot, it is a database's name.
                if named && !self.tokens.clone().next().is_some_and(|next| next.is_mark('.')) {
                    if has("CREATE") && has("TABLE") && !has("LIKE") {
                        self.create(token.line)?;
                    } else if has("INSERT") || has("REPLACE") {
                        self.insert()?;
                        head.clear();
                        continue;
                    } else if has("UPDATE") && !has("TRIGGER") {
                        bail!("line {}: this changes leaf_alloc. Run it, then export", token.line);
                    }
                }
                head.push(token);
            }
        }
        Ok(())
    }

    fn create(&mut self, line: usize) -> Result<()> {
        self.expect("(", |token| token.is_mark('('))?;
        let parts = self.list()?;
        let firsts = parts.iter().filter_map(|part| part.first());
        let names = firsts.filter(|first| !NOT_COLUMNS.iter().any(|word| first.is_word(word)));
        self.created = Some(columns(line, names)?);
        Ok(())
    }

    fn insert(&mut self) -> Result<()> {
        let is_values = |token: &Token| token.is_word("VALUES") || token.is_word("VALUE");
        let mut named = self.created;
        let first = self.expect("VALUES", |token| token.is_mark('(') || is_values(token))?;
        if first.is_mark('(') {
            named = Some(columns(first.line, self.list()?.iter().flatten())?);
            self.expect("VALUES", is_values)?;
        }
        loop {
            let line = self.expect("a row", |token| token.is_mark('('))?.line;
            let cells: Vec<String> = (self.list()?.iter())
                .map(|value| value.iter().map(|token| token.text.as_str()).collect())
                .collect();
            let columns = named.or_else(|| Columns::named(&USUAL));
            let columns = columns.filter(|columns| columns.count == cells.len()).with_context(|| {
                format!("line {line}: these values don't fit the columns. Dump with --complete-insert")
            })?;
            self.rows.push(columns.row(line, &cells)?);
            let ends = |token: &Token| token.is_mark(';') || token.is_word("ON");
            if ends(&self.expect("`,` or `;`", |token| token.is_mark(',') || ends(token))?) {
                return Ok(());
            }
        }
    }

    /// The comma-separated parts up to the bracket that closes the one just read.
    fn list(&mut self) -> Result<Vec<Vec<Token>>> {
        let (mut parts, mut part, mut depth) = (Vec::new(), Vec::new(), 0);
        loop {
            let token = self.expect(")", |token| !token.is_mark(';'))?;
            if depth == 0 && (token.is_mark(',') || token.is_mark(')')) {
                parts.push(std::mem::take(&mut part));
                if token.is_mark(')') {
                    return Ok(parts);
                }
            } else {
                depth += i32::from(token.is_mark('(')) - i32::from(token.is_mark(')'));
                part.push(token);
            }
        }
    }

    fn expect(&mut self, what: &str, fits: impl Fn(&Token) -> bool) -> Result<Token> {
        let line = self.tokens.line;
        let token = self.tokens.next().with_context(|| {
            format!("line {line}: the file ends inside a statement, so rows may be missing")
        })?;
        ensure!(fits(&token), "line {}: expected {what}, not {:.64?}", token.line, token.text);
        Ok(token)
    }
}

fn columns<'a>(line: usize, names: impl Iterator<Item = &'a Token>) -> Result<Columns> {
    let names: Vec<_> = names.map(|name| &name.text).collect();
    Columns::named(&names).with_context(|| format!("line {line}: biz_tag or max_id is missing"))
}
