//! A table that is still being edited.

use std::{
    ops::{Deref, DerefMut},
    sync::Arc,
};

use super::{Contents, Extension, Table, codec};

/// The next table's [`Contents`], with its [`Extension`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Draft {
    pub contents: Contents,
    pub extension: Extension,
}

impl Draft {
    pub fn seal(self) -> Arc<Table> {
        let bytes = codec::encode(&self);
        Table::new(self, bytes)
    }

    /// Whether it says anything that `table` does not, apart from its version.
    pub fn differs_from(&self, table: &Table) -> bool {
        self.extension != table.extension
            || Contents { version: table.version, ..self.contents.clone() } != table.contents
    }
}

impl From<Contents> for Draft {
    fn from(contents: Contents) -> Self {
        Self { contents, extension: Extension::default() }
    }
}

impl From<&Table> for Draft {
    fn from(table: &Table) -> Self {
        Self { contents: table.contents.clone(), extension: table.extension.clone() }
    }
}

impl Deref for Draft {
    type Target = Contents;

    fn deref(&self) -> &Contents {
        &self.contents
    }
}

impl DerefMut for Draft {
    fn deref_mut(&mut self) -> &mut Contents {
        &mut self.contents
    }
}
