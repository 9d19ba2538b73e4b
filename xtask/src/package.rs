//! `cargo xtask package`

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::workspace::{self, capture, cargo};

const BINARY_CRATE: &str = "chain-cli";
/// Its example is built but not run, as the machine may have no GPU.
const NEEDS_A_CARD: &str = "chain-gpu";

/// Check that the crates can be packaged, installed and depended on, from outside the checkout
///
/// It packages every published crate; builds and runs each library's README example in a new
/// project; and installs the command from the packages and from git, and tries both.
#[derive(clap::Args)]
pub struct Args {
    /// Install without optimisation, which takes a fraction of the time
    #[arg(long)]
    debug: bool,
}

/// Makes the workspace's `dev` profile a new project's, and leaves out debug information, so that
/// every unoptimised check can use what another has built.
const ONE_PROFILE: [&str; 5] = [
    "profile.dev.opt-level=0",
    "profile.dev.debug=false",
    r#"profile.dev.package."*".opt-level=0"#,
    r#"profile.dev.package."*".debug-assertions=true"#,
    r#"profile.dev.package."*".overflow-checks=true"#,
];

/// A crate's name, and where its package is unpacked.
type Package = (String, PathBuf);

pub fn run(args: Args) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let outside = Outside { folder: scratch.path(), debug: args.debug };
    let packages = outside.package()?;
    for (name, folder) in &packages {
        if name == BINARY_CRATE {
            outside
                .install("packages", outside.patched(&["install", "--path"], folder, &packages))?;
        } else {
            outside.run_readme_example(name, folder, &packages)?;
        }
    }
    let mut from_git = outside.cargo(&["install", "--locked", BINARY_CRATE, "--git"]);
    from_git.arg(format!("file://{}", workspace::root().display()));
    outside.install("git", from_git)?;
    println!("{} crates package, and work from outside the checkout.", packages.len());
    Ok(())
}

/// A folder that knows nothing of the workspace.
struct Outside<'a> {
    folder: &'a Path,
    debug: bool,
}

impl Outside<'_> {
    fn cargo(&self, arguments: &[&str]) -> Command {
        let mut command = cargo(&arguments[..1]);
        command
            .args(ONE_PROFILE.iter().flat_map(|setting| ["--config", setting]))
            .args(&arguments[1..]);
        // The dependencies are built once for all the checks, and kept for the next run.
        command
            .current_dir(self.folder)
            .env("CARGO_INCREMENTAL", "0")
            .env("CARGO_TARGET_DIR", workspace::target().join("outside"));
        command
    }

    /// A cargo command on `path`, for which the packages stand in for the registry's copies.
    fn patched(&self, arguments: &[&str], path: &Path, packages: &[Package]) -> Command {
        let mut command = self.cargo(arguments);
        command.arg(path);
        for (name, folder) in packages.iter().filter(|(name, _)| name != BINARY_CRATE) {
            let folder = Value::from(folder.to_string_lossy());
            command.arg("--config").arg(format!("patch.crates-io.{name}.path={folder}"));
        }
        command
    }

    /// Packages and unpacks the published crates. The later checks build them.
    fn package(&self) -> Result<Vec<Package>> {
        let metadata = capture(&mut cargo(&["metadata", "--no-deps", "--format-version=1"]))?;
        let metadata: Value = serde_json::from_str(&metadata)?;
        let members = metadata["packages"].as_array().context("cargo lists no packages")?;
        let mut command = cargo(&["package", "--locked", "--no-verify", "--allow-dirty"]);
        let mut stems = Vec::new();
        for member in members.iter().filter(|member| member["publish"].is_null()) {
            let [name, version] =
                ["name", "version"].map(|key| member[key].as_str().unwrap_or_default());
            for key in ["description", "license", "readme", "rust_version"] {
                ensure!(member[key].is_string(), "the manifest of {name} has no {key}");
            }
            for key in ["keywords", "categories"] {
                ensure!(member[key][0].is_string(), "the manifest of {name} has no {key}");
            }
            command.args(["--package", name]);
            stems.push((name, format!("{name}-{version}")));
        }
        workspace::run(&mut command)?;
        let unpack = |(name, stem): (&str, String)| {
            let archive = workspace::target().join(format!("package/{stem}.crate"));
            workspace::run(Command::new("tar").arg("-xzmf").arg(archive).current_dir(self.folder))?;
            Ok((name.to_owned(), self.folder.join(stem)))
        };
        stems.into_iter().map(unpack).collect()
    }

    /// Makes a project of the README's first `toml` and `rust` blocks, and runs it.
    fn run_readme_example(&self, name: &str, package: &Path, packages: &[Package]) -> Result<()> {
        let readme = fs::read_to_string(package.join("README.md"))?;
        let block = |language: &str| {
            let found =
                readme.split("```").skip(1).step_by(2).find_map(|b| b.strip_prefix(language));
            found.with_context(|| format!("the README of {name} has no {language} block"))
        };
        let project = self.folder.join(format!("uses-{name}"));
        fs::create_dir_all(project.join("src"))?;
        let header = format!("[package]\nname = \"uses-{name}\"\nedition = \"2024\"\n");
        fs::write(project.join("Cargo.toml"), header + block("toml")?)?;
        fs::write(project.join("src/main.rs"), block("rust")?)?;
        let action = if name == NEEDS_A_CARD { "build" } else { "run" };
        let manifest = project.join("Cargo.toml");
        workspace::run(
            self.patched(&[action, "--manifest-path"], &manifest, packages).current_dir(project),
        )
    }

    /// Finishes and runs a `cargo install`, and gives the command its main jobs.
    fn install(&self, source: &str, mut command: Command) -> Result<()> {
        let root = self.folder.join(format!("from-{source}"));
        workspace::run(command.arg("--root").arg(&root).args(self.debug.then_some("--debug")))?;
        for (arguments, pointer, expected, tolerance) in [
            (["analyze", "--", "1/2 1/2; 0.1 0.9"], "/stationary/0/0", 1.0 / 6.0, 1e-15),
            (["hardcore", "run", "torus:64x64"], "/density/mean", 0.2265708, 1e-3),
        ] {
            let mut chain = Command::new(root.join("bin/chain"));
            let answer = capture(chain.arg("--json").args(arguments).current_dir(self.folder))?;
            let found =
                serde_json::from_str::<Value>(&answer)?.pointer(pointer).and_then(Value::as_f64);
            let is_right = found.is_some_and(|found| (found - expected).abs() <= tolerance);
            ensure!(
                is_right,
                "installed from {source}, chain {} gave {answer}",
                arguments.join(" ")
            );
        }
        Ok(())
    }
}
