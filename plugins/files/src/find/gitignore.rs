//! The `.gitignore` rules that apply in the folder that a walk has reached.

use gix_ignore::glob::Pattern;
use gix_ignore::glob::pattern::Case;
use gix_ignore::glob::wildmatch::Mode;
use shared::content;

use crate::disk::{BLOCK_BYTES, Disk, Kind};

/// The size of a `.gitignore` beyond which it is not read. Every entry is compared with every rule.
const MAX_BYTES: usize = 1 << 20;

/// One level for each folder from the granted one down to the current one.
#[derive(Default)]
pub struct Rules(Vec<Level>);

struct Level {
    folder_length: usize,
    patterns: Vec<Pattern>,
    /// As in Git, the rules of the folders above a repository do not apply inside it.
    is_repository: bool,
}

impl Rules {
    /// The rules from the folders above `path`, up to the granted folder `root`.
    pub fn above(disk: &mut Disk, root: &str, path: &str) -> Rules {
        let mut rules = Rules::default();
        for (end, _) in path.match_indices('/').filter(|(end, _)| *end >= root.len()) {
            let folder = &path[..end];
            let mut kind = |name| disk.stat(&format!("{folder}/{name}"), false).ok().map(|stat| stat.kind);
            let (has_rules, is_repository) = (kind(".gitignore") == Some(Kind::File), kind(".git").is_some());
            rules.enter(disk, folder, has_rules, is_repository);
        }
        rules
    }

    pub fn enter(&mut self, disk: &mut Disk, folder: &str, has_rules: bool, is_repository: bool) {
        let patterns = if has_rules { read(disk, folder).unwrap_or_default() } else { Vec::new() };
        self.0.push(Level { folder_length: folder.len(), patterns, is_repository });
    }

    pub fn leave(&mut self) {
        self.0.pop();
    }

    /// Whether `path`, which is in the current folder, is ignored. The last rule that matches decides.
    pub fn ignore(&self, path: &str, is_folder: bool) -> bool {
        for level in self.0.iter().rev() {
            if !level.patterns.is_empty() {
                let relative = &path[level.folder_length + 1..];
                let name_start = relative.rfind('/').map(|slash| slash + 1);
                let matches = |pattern: &&Pattern| {
                    let (case, mode) = (Case::Sensitive, Mode::NO_MATCH_SLASH_LITERAL);
                    pattern.matches_repo_relative_path(
                        relative.into(),
                        name_start,
                        Some(is_folder),
                        case,
                        mode,
                    )
                };
                if let Some(pattern) = level.patterns.iter().rfind(matches) {
                    return !pattern.is_negative();
                }
            }
            if level.is_repository {
                break;
            }
        }
        false
    }
}

fn read(disk: &mut Disk, folder: &str) -> Option<Vec<Pattern>> {
    let file = disk.open(&format!("{folder}/.gitignore"), false).ok()?;
    let mut bytes = Vec::new();
    while bytes.len() < MAX_BYTES {
        let block = file.read_block(bytes.len() as u64).ok()?;
        bytes.extend(&block);
        if block.len() < BLOCK_BYTES {
            let text = content::decode(&bytes)?;
            return Some(gix_ignore::parse(text.as_bytes(), false).map(|(pattern, ..)| pattern).collect());
        }
    }
    None
}
