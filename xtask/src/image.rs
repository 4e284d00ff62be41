//! `cargo xtask image`.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::shell::{built, cargo};

/// Build an image of one static binary, with no container engine.
///
/// The archive is both an OCI layout and what `docker save` writes, so docker, podman, kind, ctr,
/// skopeo and crane all read it.
#[derive(clap::Args)]
pub struct Args {
    /// The image's name, such as registry.example.com/pawl:0.1.0.
    #[arg(long, value_name = "REF")]
    tag: String,
    /// Where to write the archive.
    #[arg(long, value_name = "FILE", default_value = "pawl.tar")]
    out: PathBuf,
    /// The cargo profile to build with.
    #[arg(long, default_value = "dist")]
    profile: String,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let name = full_name(&self.tag)?;
        write(&binary(&self.profile)?, &name, &self.out)?;
        println!("wrote {name} to {}", self.out.display());
        Ok(())
    }
}

const USER: u64 = 65532;
/// The working folder, which the user owns, and so does a new volume that is mounted on it.
const DATA: &str = "data";
/// With no arguments, the image runs `pawl dev` for its host to call.
const DEV: [&str; 5] = [
    "dev",
    "--grpc=0.0.0.0:7410",
    "--http=0.0.0.0:7411",
    "--resp=0.0.0.0:7412",
    "--admin=0.0.0.0:7414",
];

/// An image's files, by path. The first is its entry point.
pub type Files = Vec<(String, Vec<u8>)>;

/// Builds `pawl`, linked statically.
pub fn binary(profile: &str) -> Result<Files> {
    ensure!(cfg!(target_os = "linux"), "this needs Linux; elsewhere, use the Dockerfile");
    // Given to the last step alone, the flags leave the dependencies' build shared.
    let flags = ["-C", "target-feature=+crt-static", "-C", "strip=symbols"];
    let mut rustc = cargo("rustc");
    rustc.args(["--locked", "--package", "pawl-ids", "--bin", "pawl", "--profile", profile]);
    Ok(vec![("pawl".into(), fs::read(built(&mut rustc, "pawl", &flags)?)?)])
}

/// Writes an image named `name`.
pub fn write(files: &Files, name: &str, out: &Path) -> Result<()> {
    let mut layer = tar::Builder::new(Vec::new());
    files.iter().try_for_each(|(path, content)| append(&mut layer, path, 0o755, content))?;
    let mut data = header(0o755, USER, 0);
    data.set_entry_type(tar::EntryType::Directory);
    layer.append_data(&mut data, DATA, std::io::empty())?;
    let entry_point = format!("/{}", files.first().context("an image needs a program")?.0);
    let layer = layer.into_inner()?;

    let file = File::create(out).with_context(|| format!("cannot write {}", out.display()))?;
    let mut image = tar::Builder::new(file);
    let layer = blob(&mut image, "layer.v1.tar", &layer)?;
    let config = json!({
        "os": "linux",
        "architecture": architecture()?,
        "config": {
            "Entrypoint": [entry_point],
            "Cmd": DEV,
            "User": format!("{USER}:{USER}"),
            "WorkingDir": format!("/{DATA}"),
            "Env": ["PATH=/"],
            "ExposedPorts": {"7410/tcp": {}, "7411/tcp": {}, "7412/tcp": {}, "7414/tcp": {}},
            "Labels": {
                "org.opencontainers.image.title": "Pawl",
                "org.opencontainers.image.description": "An ID service for Kubernetes",
                "org.opencontainers.image.licenses": env!("CARGO_PKG_LICENSE"),
                "org.opencontainers.image.version": env!("CARGO_PKG_VERSION"),
            },
        },
        "rootfs": {"type": "layers", "diff_ids": [layer["digest"]]},
    });
    let config = blob(&mut image, "config.v1+json", config.to_string().as_bytes())?;
    let manifest = json!({
        "schemaVersion": 2,
        "mediaType": "application/vnd.oci.image.manifest.v1+json",
        "config": config,
        "layers": [layer],
    });
    let mut manifest = blob(&mut image, "manifest.v1+json", manifest.to_string().as_bytes())?;
    manifest["annotations"] =
        json!({"io.containerd.image.name": name, "org.opencontainers.image.ref.name": name});
    let for_docker =
        json!([{"Config": path(&config), "Layers": [path(&layer)], "RepoTags": [name]}]);
    for (file, content) in [
        ("oci-layout", json!({"imageLayoutVersion": "1.0.0"})),
        ("index.json", json!({"schemaVersion": 2, "manifests": [manifest]})),
        ("manifest.json", for_docker),
    ] {
        append(&mut image, file, 0o644, content.to_string().as_bytes())?;
    }
    Ok(image.finish()?)
}

/// Adds content under its digest, and returns its descriptor.
fn blob(image: &mut tar::Builder<File>, kind: &str, content: &[u8]) -> Result<Value> {
    let descriptor = json!({
        "mediaType": format!("application/vnd.oci.image.{kind}"),
        "digest": format!("sha256:{}", digest(content)),
        "size": content.len(),
    });
    append(image, &path(&descriptor), 0o644, content)?;
    Ok(descriptor)
}

/// SHA-256, in hexadecimal.
pub fn digest(content: &[u8]) -> String {
    Sha256::digest(content).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn path(descriptor: &Value) -> String {
    format!("blobs/{}", descriptor["digest"].as_str().unwrap_or_default().replace(':', "/"))
}

fn append(to: &mut tar::Builder<impl Write>, path: &str, mode: u32, content: &[u8]) -> Result<()> {
    Ok(to.append_data(&mut header(mode, 0, content.len()), path, content)?)
}

// It has no time, so that one binary always makes the same image.
fn header(mode: u32, owner: u64, size: usize) -> tar::Header {
    let mut header = tar::Header::new_ustar();
    header.set_mode(mode);
    header.set_uid(owner);
    header.set_gid(owner);
    header.set_size(size as u64);
    header
}

fn architecture() -> Result<&'static str> {
    match std::env::consts::ARCH {
        "x86_64" => Ok("amd64"),
        "aarch64" => Ok("arm64"),
        other => bail!("no image architecture is known for {other}"),
    }
}

/// The name under which a kubelet looks for `reference`.
fn full_name(reference: &str) -> Result<String> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "._-/:".contains(c);
    let last = reference.rsplit('/').next().unwrap_or_default();
    let tagged =
        last.split_once(':').is_some_and(|(name, tag)| !name.is_empty() && !tag.is_empty());
    ensure!(
        tagged && reference.chars().all(allowed),
        "--tag must be a repository and a tag, like registry.example.com/pawl:0.1.0"
    );
    Ok(match reference.split_once('/') {
        None => format!("docker.io/library/{reference}"),
        Some((host, _)) if host.contains(['.', ':']) || host == "localhost" => reference.into(),
        Some(_) => format!("docker.io/{reference}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_name_is_completed_as_a_kubelet_would() {
        assert_eq!(full_name("pawl:1").unwrap(), "docker.io/library/pawl:1");
        assert_eq!(full_name("team/pawl:1").unwrap(), "docker.io/team/pawl:1");
        assert_eq!(full_name("localhost:5000/pawl:1").unwrap(), "localhost:5000/pawl:1");
        assert!(full_name("localhost:5000/pawl").is_err());
    }
}
