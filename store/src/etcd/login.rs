//! The user name and password for an etcd.

use std::path::{Path, PathBuf};

use super::{files, wire::Authenticate};
use crate::StoreError;

/// Who to be in an etcd that has authentication enabled. It has no `Debug`, so it is never logged.
#[derive(Clone)]
pub struct EtcdLogin(Source);

#[derive(Clone)]
enum Source {
    Fixed(Authenticate),
    Folder(PathBuf),
}

impl EtcdLogin {
    /// A line ending after either is dropped, since most ways to write a file add one.
    pub fn new(username: &str, password: &str) -> Self {
        Self(Source::Fixed(request(username, password)))
    }

    /// From `username` and `password` in a folder. While it has neither, nobody logs in.
    ///
    /// They are read again for each login, so a new password needs no restart.
    pub fn from_files(folder: &Path) -> Result<Self, StoreError> {
        read(folder).map(|_| Self(Source::Folder(folder.into())))
    }

    pub(super) fn request(&self) -> Result<Option<Authenticate>, StoreError> {
        match &self.0 {
            Source::Fixed(request) => Ok(Some(request.clone())),
            Source::Folder(folder) => read(folder),
        }
    }
}

fn read(folder: &Path) -> Result<Option<Authenticate>, StoreError> {
    let pair = files::read_pair(folder, ["username", "password"])?;
    Ok(pair.map(|[username, password]| request(&username, &password)))
}

fn request(username: &str, password: &str) -> Authenticate {
    let [name, password] = [username, password].map(|it| it.trim_end_matches(['\r', '\n']).into());
    Authenticate { name, password }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_folder_holds_both_files_or_neither_and_is_read_for_each_login() {
        let folder = tempfile::tempdir().unwrap();
        let login = EtcdLogin::from_files(folder.path()).unwrap();
        assert!(login.request().unwrap().is_none());

        fs::write(folder.path().join("password"), " secret \n").unwrap();
        let error = login.request().err().unwrap().to_string();
        assert!(error.contains("username") && !error.contains("secret"), "{error}");

        fs::write(folder.path().join("username"), "pawl").unwrap();
        let Authenticate { name, password } = login.request().unwrap().unwrap();
        assert_eq!([name, password], ["pawl", " secret "]);
    }

    #[test]
    fn a_folder_that_does_not_exist_is_not_taken_for_an_empty_one() {
        let folder = tempfile::tempdir().unwrap();
        assert!(EtcdLogin::from_files(&folder.path().join("typo")).is_err());
    }
}
