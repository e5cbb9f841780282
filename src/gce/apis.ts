// The package's index loads every API that Google has, which takes over a second, so each is
// imported from its own file. Those paths are not documented, and package.json pins the version.
import { cloudresourcemanager_v1 } from 'googleapis/build/src/apis/cloudresourcemanager/v1.js';
import { iam_v1 } from 'googleapis/build/src/apis/iam/v1.js';
import { storage_v1 } from 'googleapis/build/src/apis/storage/v1.js';

export { cloudresourcemanager_v1, iam_v1, storage_v1 };
