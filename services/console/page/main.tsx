import 'uplot/dist/uPlot.min.css';
import './styles/base.css';
import './styles/shell.css';
import './styles/pipeline.css';
import './styles/letters.css';
import { render } from 'preact';
import { App } from './app.tsx';

render(<App />, document.body);
