//! What the stream function has been given, what it has acknowledged, and what operators did.

use jiff::Timestamp;

#[derive(Default)]
pub struct Ledger {
    /// One for each of the story's records.
    deliveries: Vec<Delivery>,
    /// Every answer from now on is from an activation after this.
    pub reactivated: Timestamp,
    /// The faults are over, and swap has had all the time that it needs.
    pub has_settled: bool,
    /// When the erasure took effect.
    pub erased: Option<Timestamp>,
    /// The last activation was a rollback.
    pub is_held: bool,
    /// An operator has asked for scheduled builds to go on.
    pub has_resumed: bool,
}

#[derive(Clone, Copy)]
enum Delivery {
    Unsent,
    Sent,
    Acknowledged { sent: Timestamp, at: Timestamp },
}

impl Ledger {
    pub fn new(records: usize) -> Ledger {
        Ledger { deliveries: vec![Delivery::Unsent; records], ..Ledger::default() }
    }

    pub fn send(&mut self, records: &[usize]) {
        for &record in records {
            if let unsent @ Delivery::Unsent = &mut self.deliveries[record] {
                *unsent = Delivery::Sent;
            }
        }
    }

    pub fn acknowledge(&mut self, records: &[usize], sent: Timestamp, at: Timestamp) {
        for &record in records {
            if let open @ Delivery::Sent = &mut self.deliveries[record] {
                *open = Delivery::Acknowledged { sent, at };
            }
        }
    }

    pub fn was_sent(&self, record: usize) -> bool {
        !matches!(self.deliveries[record], Delivery::Unsent)
    }

    /// If the record had been acknowledged by `time`, when the invocation that did so began.
    pub fn acknowledged_before(&self, record: usize, time: Timestamp) -> Option<Timestamp> {
        match self.deliveries[record] {
            Delivery::Acknowledged { sent, at } if at <= time => Some(sent),
            _ => None,
        }
    }

    /// The records that were sent and never acknowledged.
    pub fn unacknowledged(&self) -> Vec<usize> {
        let is_open = |&record: &usize| matches!(self.deliveries[record], Delivery::Sent);
        (0..self.deliveries.len()).filter(is_open).collect()
    }
}
