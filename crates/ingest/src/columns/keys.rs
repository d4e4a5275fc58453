//! The wanted columns as a tree of keys, which a JSON record is walked along.

use super::{letters, splits};

/// What is wanted at one place in a record, and below it.
#[derive(Clone, Default)]
pub(crate) struct Keys {
    /// The slots whose paths end here.
    pub slots: Vec<usize>,
    /// In order of their letters.
    pub children: Vec<Child>,
    /// A bit for the first byte of each child's letters, modulo 64. Most keys fail this test.
    initials: u64,
}

#[derive(Clone)]
pub(crate) struct Child {
    pub name: String,
    letters: String,
    pub keys: Keys,
}

/// Room for a key's letters, which is used again for each key.
#[derive(Default)]
pub(crate) struct Letters(String);

impl Keys {
    /// Each path's slot is its position.
    pub fn to<'a>(paths: impl IntoIterator<Item = &'a str>) -> Keys {
        let mut keys = Keys::default();
        (0..).zip(paths).for_each(|(slot, path)| keys.add(path, slot));
        keys
    }

    fn add(&mut self, path: &str, slot: usize) {
        for (name, rest) in splits(path) {
            let at =
                self.children.iter().position(|child| child.name == name).unwrap_or_else(|| {
                    let letters = String::from_iter(letters(name));
                    self.initials |= initial(letters.bytes().next().unwrap_or(0));
                    let at = self.children.partition_point(|child| child.letters < letters);
                    let child = Child { name: name.to_owned(), letters, keys: Keys::default() };
                    self.children.insert(at, child);
                    at
                });
            match rest {
                Some(rest) => self.children[at].keys.add(&rest, slot),
                None => self.children[at].keys.slots.push(slot),
            }
        }
    }

    /// The children that `key` is a spelling of.
    #[inline]
    pub fn children_for(&self, key: &str, Letters(room): &mut Letters) -> &[Child] {
        let first = key.bytes().next().unwrap_or(0);
        if first.is_ascii_alphanumeric() && self.initials & initial(first.to_ascii_lowercase()) == 0
        {
            return &[];
        }
        room.clear();
        if key.bytes().all(|byte| byte.is_ascii_graphic()) {
            let kept = key.bytes().filter(|&byte| byte != b'_');
            room.extend(kept.map(|byte| char::from(byte.to_ascii_lowercase())));
        } else {
            room.extend(letters(key));
        }
        let is_same = |child: &Child| child.letters == *room;
        let from =
            self.children.iter().position(is_same).map_or(&[][..], |at| &self.children[at..]);
        &from[..from.iter().take_while(|child| is_same(child)).count()]
    }
}

fn initial(byte: u8) -> u64 {
    1 << (byte % 64)
}
