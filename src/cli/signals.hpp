#pragma once

namespace quinkit {

/// Makes SIGUSR1, SIGTERM and SIGINT ask for a stop. A second SIGINT ends the process at once.
void listen_for_stop_requests();

/// The last of those that came, or 0.
int received_signal();

}  // namespace quinkit
