//! The wanted columns as a tree of keys, which a JSON record is walked along.

use super::{letters, same_name, splits};

/// What is wanted at one place in a record, and below it.
#[derive(Clone, Default)]
pub(crate) struct Keys {
    /// The slots whose paths end here.
    pub slots: Vec<usize>,
    /// The spellings of one name are neighbours.
    pub children: Vec<Child>,
    /// A bit for each child's first letter, modulo 64. Most keys fail this test.
    initials: u64,
}

#[derive(Clone)]
pub(crate) struct Child {
    pub name: String,
    fingerprint: u64,
    /// Whether no other child is a spelling of the same name.
    is_alone: bool,
    pub keys: Keys,
}

impl Keys {
    /// Each path's slot is its position.
    pub fn to<'a>(paths: impl IntoIterator<Item = &'a str>) -> Keys {
        let mut keys = Keys::default();
        (0..).zip(paths).for_each(|(slot, path)| keys.add(path, slot));
        keys
    }

    fn add(&mut self, path: &str, slot: usize) {
        for (name, rest) in splits(path) {
            let known = self.children.iter().position(|child| child.name == name);
            let at = known.unwrap_or_else(|| self.add_child(name));
            match rest {
                Some(rest) => self.children[at].keys.add(&rest, slot),
                None => self.children[at].keys.slots.push(slot),
            }
        }
    }

    fn add_child(&mut self, name: &str) -> usize {
        self.initials |= initial(letters(name).next().map_or(0, u32::from));
        let alike = self.children.iter().position(|other| same_name(&other.name, name));
        alike.inspect(|&at| self.children[at].is_alone = false);
        let child = Child {
            name: name.to_owned(),
            fingerprint: fingerprint(name),
            is_alone: alike.is_none(),
            keys: Keys::default(),
        };
        self.children.insert(alike.unwrap_or(0), child);
        alike.unwrap_or(0)
    }

    /// The children that `key` is a spelling of.
    #[inline(always)]
    pub fn children_for(&self, key: &str) -> &[Child] {
        match key.bytes().next() {
            Some(first)
                if first.is_ascii_alphabetic()
                    && self.initials & initial((first | 0x20).into()) == 0 =>
            {
                &[]
            }
            _ => self.search(key),
        }
    }

    fn search(&self, key: &str) -> &[Child] {
        if let Some(only) = self.children.iter().find(|it| is_exactly(key, &it.name) && it.is_alone)
        {
            return std::slice::from_ref(only);
        }
        let fingerprint = fingerprint(key);
        let is_same = |child: &Child| {
            child.fingerprint == fingerprint && (child.name == key || same_name(&child.name, key))
        };
        let Some(first) = self.children.iter().position(is_same) else { return &[] };
        let others = self.children[first + 1..].iter().take_while(|child| is_same(child));
        &self.children[first..=first + others.count()]
    }
}

/// Keys are so short that a call to `memcmp` would be most of the work.
#[inline(always)]
pub(crate) fn is_exactly(key: &str, name: &str) -> bool {
    key.len() == name.len() && key.bytes().zip(name.bytes()).all(|(a, b)| a == b)
}

fn initial(letter: u32) -> u64 {
    1 << (letter % 64)
}

/// The same for all spellings of a name.
#[inline]
fn fingerprint(name: &str) -> u64 {
    let add = |sum: u64, letter: u32| sum.rotate_left(5) ^ u64::from(letter);
    let mut sum = 0;
    for byte in name.bytes() {
        match byte {
            b'_' => {}
            b'!'..=b'~' => sum = add(sum, byte.to_ascii_lowercase().into()),
            _ => return letters(name).map(u32::from).fold(0, add),
        }
    }
    sum
}
