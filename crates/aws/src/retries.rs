//! How long to keep trying.

use std::time::Duration;

use aws_config::{SdkConfig, retry::RetryConfig, timeout::TimeoutConfig};
use tokio::time::Instant;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const FIRST_PAUSE: Duration = Duration::from_millis(25);

/// The limits on the SDK's own retries, and on the resending that it leaves to its caller.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Retries {
    attempts: u32,
    attempt_timeout: Duration,
    longest_pause: Duration,
    resend_for: Duration,
}

impl Retries {
    /// For a query, whose caller would rather have an error than wait.
    pub const BRIEF: Retries = Retries {
        attempts: 3,
        attempt_timeout: Duration::from_secs(5),
        longest_pause: Duration::from_millis(250),
        resend_for: Duration::from_secs(3),
    };

    /// For a load, which waits out throttling since a failure loses its work since the checkpoint.
    pub const LONG: Retries = Retries {
        attempts: 6,
        attempt_timeout: Duration::from_secs(20),
        longest_pause: Duration::from_secs(2),
        resend_for: Duration::from_secs(120),
    };

    /// `sdk` with these limits.
    pub fn apply(self, sdk: &SdkConfig) -> SdkConfig {
        sdk.to_builder()
            .retry_config(self.config())
            .timeout_config(timeouts(self.attempt_timeout))
            .build()
    }

    /// This client ignores the attempts of a shared configuration, so it is told them again.
    pub fn dynamodb(self, sdk: &SdkConfig) -> aws_sdk_dynamodb::Client {
        let config = aws_sdk_dynamodb::config::Builder::from(&self.apply(sdk));
        aws_sdk_dynamodb::Client::from_conf(config.retry_config(self.config()).build())
    }

    fn config(self) -> RetryConfig {
        RetryConfig::standard()
            .with_max_attempts(self.attempts)
            .with_initial_backoff(FIRST_PAUSE * 4)
            .with_max_backoff(self.longest_pause)
    }

    pub fn backoff(self) -> Backoff {
        Backoff {
            pause: FIRST_PAUSE,
            longest_pause: self.longest_pause,
            give_up_at: Instant::now() + self.resend_for,
        }
    }
}

pub(crate) fn timeouts(attempt: Duration) -> TimeoutConfig {
    TimeoutConfig::builder()
        .connect_timeout(CONNECT_TIMEOUT)
        .operation_attempt_timeout(attempt)
        .build()
}

/// Pauses that double, each cut to a random length so that parallel senders drift apart.
pub(crate) struct Backoff {
    pause: Duration,
    longest_pause: Duration,
    give_up_at: Instant,
}

impl Backoff {
    /// Waits before another try, or gives `failure` back if it is too late for one.
    pub async fn pause<E>(&mut self, failure: E) -> Result<(), E> {
        if Instant::now() >= self.give_up_at {
            return Err(failure);
        }
        tokio::time::sleep(self.pause.mul_f64(fastrand::f64())).await;
        self.pause = (self.pause * 2).min(self.longest_pause);
        Ok(())
    }
}
