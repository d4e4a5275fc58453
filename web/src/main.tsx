import { QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { queries } from './api/queries';
import { App } from './shell/App';
import './styles/base.css';
import './styles/layout.css';
import './styles/controls.css';
import './styles/menus.css';
import './styles/charts.css';
import './styles/tables.css';

createRoot(document.getElementById('root') as HTMLElement).render(
  <QueryClientProvider client={queries}>
    <App />
  </QueryClientProvider>,
);
