//! Makes and builds plugins in five languages. `docs/languages.md` describes it for their authors.
//!
//! The contract, the SDKs and the scaffolds are embedded. A build unpacks what its language needs
//! into the project's folder `.scoria`, and runs that language's own tools.

mod c;
mod component;
mod contract;
mod go;
mod js;
mod python;
mod rust;
mod tools;
mod tree;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use include_dir::{Dir, include_dir};

use tree::Tree;

static SCAFFOLDS: Dir = include_dir!("$CARGO_MANIFEST_DIR/../guest-plugins/scaffolds");
const SCAFFOLD_CLUSTER: &str = include_str!("../../../examples/plugins/maintenance/cluster.yaml");

/// Where a project has its copy of the SDK, and whatever a build generates.
const GENERATED: &str = ".scoria";

/// The fault is in the plugin's folder, and not in this machine's tools.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadProject(String);

/// A language that has an SDK.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[expect(missing_docs, reason = "a doc comment would become a line of --help")]
pub enum Language {
    Rust,
    Python,
    #[value(alias = "javascript")]
    Js,
    Go,
    C,
}

/// What differs from one language to the next.
struct Recipe {
    /// The file by which a project of this language is known.
    marker: &'static str,
    /// Its folder in [`SCAFFOLDS`].
    scaffold: &'static str,
    /// What goes into [`GENERATED`].
    sdk: fn() -> Result<Tree>,
    /// Builds a project whose SDK is in place, and returns the component.
    build: fn(&Project) -> Result<Vec<u8>>,
}

impl Language {
    fn recipe(self) -> Recipe {
        match self {
            Self::Rust => rust::RECIPE,
            Self::Python => python::RECIPE,
            Self::Js => js::RECIPE,
            Self::Go => go::RECIPE,
            Self::C => c::RECIPE,
        }
    }
}

/// A folder that holds one plugin's source.
pub struct Project {
    /// Absolute, since tools run inside it.
    folder: PathBuf,
    language: Language,
}

impl Project {
    /// Writes a scaffold into a folder that is new or empty.
    pub fn create(folder: &Path, language: Language) -> Result<Self> {
        let refusal = |cause: &str| BadProject(format!("{}: {cause}", folder.display()));
        let whole = folder.canonicalize().or_else(|_| std::path::absolute(folder))?;
        let name = name_of(&whole).ok_or_else(|| {
            refusal("the folder gives the plugin its name, which must start with a letter")
        })?;
        fs::create_dir_all(folder).map_err(|error| refusal(&error.to_string()))?;
        let is_hidden = |entry: &fs::DirEntry| entry.file_name().as_encoded_bytes()[0] == b'.';
        let is_empty = fs::read_dir(folder)?.flatten().all(|entry| is_hidden(&entry));
        ensure!(is_empty, refusal("the folder is not empty"));

        let mut scaffold = Tree::default();
        for part in ["common", language.recipe().scaffold] {
            scaffold.add_embedded("", SCAFFOLDS.get_dir(part).context("a scaffold is missing")?);
        }
        scaffold.add("cluster.yaml", SCAFFOLD_CLUSTER);
        if language == Language::Rust {
            scaffold.add("src/lib.rs", rust::SCAFFOLD_SOURCE);
        }
        scaffold.replace("plugin-name", &name).replace(".template", "").write(folder)?;
        let project = Self { folder: whole, language };
        project.unpack_sdk()?;
        Ok(project)
    }

    /// The project in a folder. Its files say which language it is in.
    pub fn open(folder: &Path) -> Result<Self, BadProject> {
        let refusal = |cause: String| BadProject(format!("{}: {cause}", folder.display()));
        let whole = folder.canonicalize().map_err(|error| refusal(error.to_string()))?;
        let markers = |languages: &[Language]| {
            languages.iter().map(|language| language.recipe().marker).collect::<Vec<_>>().join(", ")
        };
        let mut found = Language::value_variants().to_vec();
        found.retain(|language| whole.join(language.recipe().marker).is_file());
        match found[..] {
            [language] => Ok(Self { folder: whole, language }),
            [] => Err(refusal(format!(
                "it is not a folder with one of {}; `scoria plugin new` makes one",
                markers(Language::value_variants())
            ))),
            _ => Err(refusal(format!("its language is unclear, as it has {}", markers(&found)))),
        }
    }

    /// What the scaffold's conf calls the plugin.
    pub fn name(&self) -> Option<String> {
        name_of(&self.folder)
    }

    /// Builds the component. The tools print to standard error.
    pub fn build(&self) -> Result<Vec<u8>> {
        self.unpack_sdk()?;
        (self.language.recipe().build)(self)
    }

    fn generated(&self, path: &str) -> PathBuf {
        self.folder.join(GENERATED).join(path)
    }

    /// A copy that is current is left alone, so that tools which go by file times rebuild nothing.
    fn unpack_sdk(&self) -> Result<()> {
        let mut sdk = (self.language.recipe().sdk)()?;
        sdk.add(".gitignore", "*\n");
        let (digest, stamp) = (sdk.digest(), self.generated("digest"));
        if fs::read_to_string(&stamp).is_ok_and(|kept| kept == digest) {
            return Ok(());
        }
        let folder = self.folder.join(GENERATED);
        if folder.exists() {
            fs::remove_dir_all(&folder).with_context(|| folder.display().to_string())?;
        }
        sdk.write(&folder)?;
        Ok(fs::write(stamp, digest)?)
    }
}

/// The folder's name, in a form that suits a crate, a Go module and a ConfigMap alike.
fn name_of(folder: &Path) -> Option<String> {
    let given = folder.file_name()?.to_string_lossy().to_ascii_lowercase();
    let words = given.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = words.collect::<Vec<_>>().join("-");
    name.starts_with(|c: char| c.is_ascii_alphabetic()).then_some(name)
}
