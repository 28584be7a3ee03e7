export { placeOf } from '@viewgate/letters';
