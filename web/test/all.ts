// One process runs them all, so that they share a browser, an index and its server.

import './access.test';
import './files.test';
import './sharing.test';
import './trouble.test';
import './views.test';
